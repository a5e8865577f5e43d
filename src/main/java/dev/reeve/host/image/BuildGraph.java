package dev.reeve.host.image;

import static java.util.Objects.requireNonNull;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.manifest.spec.DependencyGraph;
import dev.reeve.manifest.spec.ImageReference;
import dev.reeve.manifest.spec.ImageSource;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** Records which builds of a project use the images of other builds, and orders them accordingly. */
public final class BuildGraph {
    private final Map<String, Map<String, String>> bases = new LinkedHashMap<>();

    /** Reads the Dockerfiles of {@code wanted} and their bases. If two builds produce an image, the first is used. */
    public BuildGraph(Map<String, ImageSource> builds, Collection<String> wanted) {
        Map<ImageReference, String> producers = new HashMap<>();
        builds.forEach((service, source) -> producers.putIfAbsent(source.reference(), service));
        Deque<String> pending = new ArrayDeque<>(wanted);
        while (!pending.isEmpty()) {
            String service = pending.remove();
            ImageSource source = builds.get(service);
            if (source != null && !bases.containsKey(service)) {
                Map<String, String> found = basesOf(source, producers);
                bases.put(service, found);
                pending.addAll(found.values());
            }
        }
    }

    private static Map<String, String> basesOf(ImageSource source, Map<ImageReference, String> producers) {
        ImageSource.Build build = requireNonNull(source.build());
        Map<String, String> found = new LinkedHashMap<>();
        build.baseServices().forEach(service -> found.put(ImageSource.Build.SERVICE + service, service));
        Stream<ImageReference> contexts =
                build.contexts().values().stream().flatMap(value -> BaseImages.imageIn(value).stream());
        Stream<ImageReference> used = Dockerfile.of(source).stream()
                .flatMap(dockerfile -> dockerfile.uses().stream())
                .filter(use -> BaseImages.contextFor(use, build).isEmpty())
                .flatMap(use -> use.reference().stream());
        Stream.concat(contexts, used)
                // A build may start from the image whose tag it will replace.
                .filter(reference -> producers.containsKey(reference) && !reference.equals(source.reference()))
                .forEach(reference -> found.put(reference.toString(), requireNonNull(producers.get(reference))));
        return found;
    }

    /** Returns the services that this one is built from, keyed by image name or {@code service:NAME}. */
    public Map<String, String> basesOf(String service) {
        return bases.getOrDefault(service, Map.of());
    }

    /**
     * Orders the builds with bases first, and with dependencies first where possible. Throws {@link
     * InvalidValueException} if the bases form a cycle.
     */
    public List<String> order(Map<String, List<String>> dependsOn) {
        Map<String, List<String>> required = new LinkedHashMap<>();
        bases.forEach((service, serviceBases) -> required.put(service, List.copyOf(serviceBases.values())));
        DependencyGraph graph = new DependencyGraph(required);
        if (!graph.cycles().isEmpty()) {
            throw new InvalidValueException(
                    "Cannot build these services, since each is built from the image of the next: "
                            + String.join(" -> ", graph.cycles().getFirst()));
        }
        Map<String, List<String>> preferred = new LinkedHashMap<>();
        required.forEach((service, needs) -> preferred.put(service, new ArrayList<>(needs)));
        dependsOn.forEach((service, needs) ->
                preferred.computeIfAbsent(service, _ -> new ArrayList<>()).addAll(needs));
        Set<String> order =
                new LinkedHashSet<>(new DependencyGraph(preferred).layers().keySet());
        order.addAll(graph.layers().keySet());
        return order.stream().filter(bases::containsKey).toList();
    }
}
