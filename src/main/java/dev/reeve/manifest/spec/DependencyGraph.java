package dev.reeve.manifest.spec;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;

/** Orders names by their dependencies, without recursion. An edge to a name outside the graph is ignored. */
public final class DependencyGraph {
    private final Map<String, List<String>> edges = new LinkedHashMap<>();
    private final Map<String, Integer> layers = new LinkedHashMap<>();

    public DependencyGraph(Map<String, List<String>> dependencies) {
        Map<String, List<String>> dependents = new HashMap<>();
        Map<String, Integer> unplaced = new HashMap<>();
        Deque<String> placeable = new ArrayDeque<>();
        dependencies.forEach((name, needs) -> {
            List<String> known =
                    needs.stream().filter(dependencies::containsKey).distinct().toList();
            edges.put(name, known);
            unplaced.put(name, known.size());
            known.forEach(need ->
                    dependents.computeIfAbsent(need, _ -> new ArrayList<>()).add(name));
            if (known.isEmpty()) {
                placeable.add(name);
            }
        });
        while (!placeable.isEmpty()) {
            String name = placeable.remove();
            IntStream above = needs(name).stream().mapToInt(need -> layers.getOrDefault(need, 0) + 1);
            layers.put(name, above.max().orElse(0));
            for (String dependent : dependents.getOrDefault(name, List.of())) {
                if (unplaced.merge(dependent, -1, Integer::sum) == 0) {
                    placeable.add(dependent);
                }
            }
        }
    }

    public static DependencyGraph of(Collection<ServiceSpec> services) {
        Map<String, List<String>> dependencies = new LinkedHashMap<>();
        services.forEach(service -> dependencies.put(service.name(), service.dependencyNames()));
        return new DependencyGraph(dependencies);
    }

    /** The length of each name's longest dependency chain, dependencies first. Omits names that depend on a cycle. */
    public Map<String, Integer> layers() {
        return Collections.unmodifiableMap(layers);
    }

    /** The names and all their direct and indirect dependencies. */
    public Set<String> closure(Collection<String> names) {
        Set<String> found = new LinkedHashSet<>(names);
        Deque<String> pending = new ArrayDeque<>(names);
        while (!pending.isEmpty()) {
            needs(pending.remove()).stream().filter(found::add).forEach(pending::add);
        }
        return found;
    }

    /** Cycles that share no name, each as a path that ends where it began. */
    public List<List<String>> cycles() {
        List<List<String>> cycles = new ArrayList<>();
        Set<String> visited = new HashSet<>(layers.keySet());
        for (String start : edges.keySet()) {
            List<String> path = new ArrayList<>();
            String name = start;
            while (visited.add(name)) {
                path.add(name);
                name = needs(name).stream()
                        .filter(need -> !layers.containsKey(need))
                        .findFirst()
                        .orElseThrow();
            }
            if (path.contains(name)) {
                path.add(name);
                cycles.add(path.subList(path.indexOf(name), path.size()));
            }
        }
        return cycles;
    }

    private List<String> needs(String name) {
        return edges.getOrDefault(name, List.of());
    }
}
