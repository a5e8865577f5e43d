package dev.reeve.manifest.loading;

import dev.reeve.manifest.keys.LimitKeys;
import dev.reeve.manifest.keys.ProcessKeys;
import dev.reeve.manifest.schema.Section;
import dev.reeve.manifest.spec.FleetSpecs;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.manifest.text.SourcePosition;
import dev.reeve.manifest.text.YamlField;
import dev.reeve.manifest.text.YamlNode;

/** Applies a fleet's defaults. They depend on which keys the manifest omits, which a spec no longer shows. */
final class FleetRules {
    private FleetRules() {}

    static ServiceSpec apply(Section service, ServiceSpec spec) {
        if (!spec.isMicrovm()) {
            LimitKeys.ignoreReservation(service, "a fleet reserves each instance's whole mem_limit.");
        }
        if (spec.limits().memory() == null) {
            LimitKeys.refuseUnlimitedMemory(
                    service,
                    "0 is no limit, but a fleet places each instance by its memory. Give a size, or remove this key for the fleet's default.");
        }
        String manifestDirectory = service.sources().directory().toString();
        if (spec.usesImage() || !spec.process().workingDir().equals(manifestDirectory)) {
            return spec;
        }
        // An included service gets a default directory, which has the position of the service.
        SourcePosition ofService = service.fields().mapping().position();
        YamlField given = service.field(ProcessKeys.WORKING_DIR).orElse(null);
        if (given == null || given.node().position().equals(ofService)) {
            return FleetSpecs.startingInRoot(spec);
        }
        if (given.node() instanceof YamlNode.Scalar path && !path.text().matches("[/~].*")) {
            given.error("The manifest's directory does not go to the nodes."
                    + " Give a path that they have, or remove this key to start in /.");
        }
        return spec;
    }
}
