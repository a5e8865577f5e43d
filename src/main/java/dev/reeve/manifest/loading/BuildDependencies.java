package dev.reeve.manifest.loading;

import static java.util.Objects.requireNonNull;

import dev.reeve.base.value.Spelling;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.keys.BuildKeys;
import dev.reeve.manifest.keys.ImageKeys;
import dev.reeve.manifest.schema.Section;
import dev.reeve.manifest.spec.ContainerSpec;
import dev.reeve.manifest.spec.DependencyGraph;
import dev.reeve.manifest.spec.ImageSource;
import dev.reeve.manifest.spec.ServiceSpec;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Checks the builds whose {@code additional_contexts} name other services. */
final class BuildDependencies {
    private BuildDependencies() {}

    /** Reports each {@code service:NAME} that cannot be built. Returns the builds of the services that are not selected. */
    static Map<String, ImageSource> check(
            Map<String, ServiceSpec> specs, Set<String> selected, Map<String, Section> services) {
        Map<String, ImageSource> others = new LinkedHashMap<>();
        Map<String, List<String>> bases = new LinkedHashMap<>();
        specs.forEach((service, spec) -> spec.findContainer()
                .map(ContainerSpec::image)
                .ifPresent(image -> {
                    if (image.build() != null) {
                        bases.put(service, image.build().baseServices());
                        if (!selected.contains(service)) {
                            others.put(service, image);
                        }
                    }
                }));
        bases.forEach((service, needed) -> needed.stream()
                .filter(base -> !bases.containsKey(base))
                .forEach(base -> refuse(
                        requireNonNull(services.get(service)),
                        specs.containsKey(base)
                                ? Values.quote(base) + " has no 'build'. Name its image, as docker-image://NAME."
                                : "There is no service " + Values.quote(base) + "."
                                        + Spelling.hint(base, specs.keySet()))));
        for (List<String> cycle : new DependencyGraph(bases).cycles()) {
            refuse(requireNonNull(services.get(cycle.getFirst())), "Build cycle: " + String.join(" -> ", cycle) + ".");
        }
        return others;
    }

    private static void refuse(Section service, String reason) {
        service.value(ImageKeys.BUILD).refuse(BuildKeys.CONTEXTS, reason);
    }
}
