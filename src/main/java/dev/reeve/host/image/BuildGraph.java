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

/** Which of a project's builds use which others' images, and the order that follows. */
public final class BuildGraph {
    private final Map<String, Map<String, String>> bases = new LinkedHashMap<>();

    /**
     * Reads the Dockerfiles of the {@code wanted} services, and of those that they are built from.
     *
     * @param builds every service that has one. Where two make the same image, the first counts
     */
    public BuildGraph(Map<String, ImageSource> builds, Collection<String> wanted) {
        Map<ImageReference, String> makers = new HashMap<>();
        builds.forEach((service, source) -> makers.putIfAbsent(source.reference(), service));
        Deque<String> pending = new ArrayDeque<>(wanted);
        while (!pending.isEmpty()) {
            String service = pending.remove();
            ImageSource source = builds.get(service);
            if (source != null && !bases.containsKey(service)) {
                Map<String, String> found = basesOf(source, makers);
                bases.put(service, found);
                pending.addAll(found.values());
            }
        }
    }

    private static Map<String, String> basesOf(ImageSource source, Map<ImageReference, String> makers) {
        ImageSource.Build build = requireNonNull(source.build());
        Map<String, String> found = new LinkedHashMap<>();
        build.baseServices().forEach(service -> found.put(ImageSource.Build.SERVICE + service, service));
        Stream.concat(
                        build.contexts().values().stream().flatMap(value -> BaseImages.imageIn(value).stream()),
                        Dockerfile.of(source).stream()
                                .flatMap(dockerfile -> dockerfile.uses().stream())
                                .filter(use -> BaseImages.contextFor(use, build).isEmpty())
                                .flatMap(use -> use.reference().stream()))
                // A build may start from the image whose name it takes.
                .filter(reference -> makers.containsKey(reference) && !reference.equals(source.reference()))
                .forEach(reference -> found.put(reference.toString(), requireNonNull(makers.get(reference))));
        return found;
    }

    /** The services whose images this one is built from, by what it calls each: an image, or {@code service:NAME}. */
    public Map<String, String> basesOf(String service) {
        return bases.getOrDefault(service, Map.of());
    }

    /**
     * Bases come first, and so do dependencies where that does not contradict it. Throws {@link InvalidValueException}
     * for a cycle of bases.
     */
    public List<String> order(Map<String, List<String>> dependsOn) {
        Map<String, List<String>> required = new LinkedHashMap<>();
        bases.forEach((service, its) -> required.put(service, List.copyOf(its.values())));
        DependencyGraph graph = new DependencyGraph(required);
        if (!graph.cycles().isEmpty()) {
            throw new InvalidValueException(
                    "Cannot build these services, since each is built from the image of the next: "
                            + String.join(" -> ", graph.cycles().getFirst()));
        }
        Map<String, List<String>> preferred = new LinkedHashMap<>();
        Stream.of(required, dependsOn)
                .forEach(edges -> edges.forEach((service, needs) -> preferred
                        .computeIfAbsent(service, _ -> new ArrayList<>())
                        .addAll(needs)));
        Set<String> order =
                new LinkedHashSet<>(new DependencyGraph(preferred).layers().keySet());
        order.addAll(graph.layers().keySet());
        return order.stream().filter(bases::containsKey).toList();
    }
}
