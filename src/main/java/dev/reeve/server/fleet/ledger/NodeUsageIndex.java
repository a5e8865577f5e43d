package dev.reeve.server.fleet.ledger;

import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Indexes allocations and memory use by node, so that the cost of a placement does not grow with the fleet. */
public final class NodeUsageIndex {
    private record Rank(double load, String node) {}

    private final Function<String, Optional<Long>> capacities;
    private final Map<String, Map<String, LedgerTable.Row<Allocation>>> rows = new HashMap<>();
    private final Map<String, Long> used = new HashMap<>();
    private final Map<String, Rank> ranks = new HashMap<>();
    private final NavigableSet<Rank> ranking =
            new TreeSet<>(Comparator.comparingDouble(Rank::load).thenComparing(Rank::node));

    NodeUsageIndex(Function<String, Optional<Long>> capacities) {
        this.capacities = capacities;
    }

    /** Returns a node's allocation rows by key, including deletions. */
    public Map<String, LedgerTable.Row<Allocation>> rowsOf(String node) {
        return rows.getOrDefault(node, Map.of());
    }

    public List<Allocation> on(String node) {
        return rowsOf(node).values().stream()
                .flatMap(row -> Stream.ofNullable(row.value()))
                .toList();
    }

    public long usedBytes(String node) {
        return used.getOrDefault(node, 0L);
    }

    /** Returns the nodes, least loaded first. The ledger must not change while the stream is read. */
    public Stream<String> emptiestFirst() {
        return ranking.stream().map(Rank::node);
    }

    void update(String node, String key, @Nullable Allocation before, LedgerTable.@Nullable Row<Allocation> row) {
        rows.computeIfAbsent(node, _ -> new TreeMap<>()).compute(key, (_, _) -> row);
        long change = memoryOf(row == null ? null : row.value()) - memoryOf(before);
        if (change != 0) {
            used.merge(node, change, Long::sum);
            rank(node);
        }
    }

    void rank(String node) {
        Optional.ofNullable(ranks.remove(node)).ifPresent(ranking::remove);
        capacities.apply(node).ifPresent(capacity -> {
            Rank rank = new Rank((double) usedBytes(node) / Math.max(1, capacity), node);
            ranks.put(node, rank);
            ranking.add(rank);
        });
    }

    private static long memoryOf(@Nullable Allocation allocation) {
        return allocation == null ? 0 : allocation.hold().memoryBytes();
    }
}
