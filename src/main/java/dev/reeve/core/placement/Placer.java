package dev.reeve.core.placement;

import static java.util.stream.Collectors.joining;

import dev.reeve.base.value.Values;
import dev.reeve.manifest.spec.ServiceSpec;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.TreeMap;
import java.util.function.Consumer;

/** Spreads a service's replicas over nodes. Each goes to the node with the fewest of them, and then the lowest load. */
public final class Placer {
    private static final int MAX_REASONS = 6;
    private static final Comparator<CandidateNode> PREFERENCE = Comparator.comparingInt(CandidateNode::siblings)
            .thenComparingDouble(CandidateNode::load)
            .thenComparing(CandidateNode::name);

    /** A node for each replica that could be placed. If any could not, {@code why} lists the nodes by reason. */
    public record Result(List<String> nodes, String why) {}

    private Placer() {}

    /**
     * Places replicas. It reads {@code emptiestFirst} only as far as needed, so a large fleet with spare room is as
     * fast as a small one.
     */
    public static Result place(ServiceSpec spec, int count, Iterator<CandidateNode> emptiestFirst) {
        Map<String, List<String>> refusals = new TreeMap<>();
        PriorityQueue<CandidateNode> fitting = new PriorityQueue<>(PREFERENCE);
        Consumer<CandidateNode> consider = node -> node.objectionTo(spec)
                .ifPresentOrElse(
                        reason -> refusals.computeIfAbsent(reason, _ -> new ArrayList<>())
                                .add(node.name()),
                        () -> fitting.add(node));
        for (int untouched = 0; untouched < count && emptiestFirst.hasNext(); ) {
            CandidateNode node = emptiestFirst.next();
            int before = fitting.size();
            consider.accept(node);
            untouched += fitting.size() > before && node.siblings() == 0 ? 1 : 0;
        }
        List<String> chosen = new ArrayList<>();
        while (chosen.size() < count && !fitting.isEmpty()) {
            CandidateNode best = fitting.remove();
            chosen.add(best.name());
            consider.accept(best.withReplica(spec));
        }
        return new Result(chosen, chosen.size() == count ? "" : explain(refusals));
    }

    private static String explain(Map<String, List<String>> refusals) {
        if (refusals.isEmpty()) {
            return "no node has joined; see `reeve node token`";
        }
        return refusals.entrySet().stream()
                        .sorted(Comparator.comparingInt(
                                reason -> -reason.getValue().size()))
                        .limit(MAX_REASONS)
                        .map(reason -> Values.listAbbreviated(
                                        reason.getValue().stream().sorted().toList()) + ": " + reason.getKey())
                        .collect(joining("; "))
                + (refusals.size() > MAX_REASONS ? "; and " + (refusals.size() - MAX_REASONS) + " more reasons" : "");
    }
}
