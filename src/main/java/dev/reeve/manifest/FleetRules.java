package dev.reeve.manifest;

import dev.reeve.manifest.spec.FleetSpecs;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.manifest.text.YamlNode;
import java.nio.file.Path;
import java.util.Optional;

/** A fleet's own defaults take the place only of what a manifest leaves unsaid, which a spec no longer shows. */
final class FleetRules {
    private FleetRules() {}

    /** {@code directory} is the manifest's, where a process starts on one machine. */
    static ServiceSpec apply(YamlFields service, ServiceSpec spec, Path directory) {
        if (!spec.isMicrovm()) {
            LimitsReader.ignoreReservation(service, "a fleet reserves each instance's whole mem_limit.");
        }
        if (spec.limits().memory() == null) {
            LimitsReader.refuseZero(
                    service,
                    "mem_limit",
                    "memory",
                    "0 is no limit, but a fleet places each instance by its memory. Give a size, or remove this key for the fleet's default.");
        }
        if (spec.usesImage() || !spec.process().workingDir().equals(directory.toString())) {
            return spec;
        }
        // That of an included service is filled in, at the service's own position.
        Optional<YamlField> given = service.field("working_dir")
                .filter(field ->
                        !field.node().position().equals(service.mapping().position()));
        if (given.isEmpty()) {
            return FleetSpecs.startingInRoot(spec);
        }
        if (given.get().node() instanceof YamlNode.Scalar path && !path.text().matches("[/~].*")) {
            given.get()
                    .error(
                            "The manifest's directory does not go to the nodes. Give a path that they have, or remove this key to start in /.");
        }
        return spec;
    }
}
