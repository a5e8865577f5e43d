package dev.reeve.manifest;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.manifest.spec.FleetSpecs;
import dev.reeve.manifest.spec.ServiceSpec;
import java.nio.file.Path;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/**
 * What a project's files define, and where. It is stored with the project, so that a later command can tell whether its
 * files belong to the same project.
 *
 * @param manifest the first file, which owns the project
 * @param files all files that were read, included ones too
 * @param services by name, the first file that defines each; empty text where that is not known
 * @param routes the same for routes
 * @param volumes the machine's names for the top-level volumes
 */
public record ProjectOutline(
        String manifest,
        Set<String> files,
        Map<String, String> services,
        Map<String, String> routes,
        Set<String> volumes) {
    /** The outline of a manifest that cannot be read. */
    public static ProjectOutline of(String manifest) {
        return of(manifest, List.of(), "");
    }

    /** The outline of services whose files are not available. Each is attributed to {@code source}. */
    public static ProjectOutline of(String manifest, Collection<ServiceSpec> specs, String source) {
        Map<String, String> services = new TreeMap<>();
        Set<String> volumes = new TreeSet<>();
        for (ServiceSpec spec : specs) {
            services.put(spec.name(), source);
            FleetSpecs.volumes(spec).forEach(volume -> volumes.add(volume.name()));
        }
        return new ProjectOutline(manifest, Set.of(manifest), services, Map.of(), volumes);
    }

    public Path directory() {
        return requireNonNullElse(Path.of(manifest).getParent(), Path.of("/"));
    }

    /** Whether it defines one of these services. True if there are none to compare. */
    public boolean sharesService(Collection<String> others) {
        return others.isEmpty() || others.stream().anyMatch(services::containsKey);
    }

    /** Whether it declares one of these volumes. True if there are none to compare. */
    public boolean sharesVolume(Collection<String> others) {
        return others.isEmpty() || others.stream().anyMatch(volumes::contains);
    }
}
