package dev.reeve.server.fleet.scheduler;

import dev.reeve.core.lifecycle.Plan;
import dev.reeve.server.fleet.ledger.Ledger;
import java.util.List;
import java.util.stream.Stream;

/** Takes down a project that cannot be scheduled, without reading its records. Its volumes stay. */
public final class ProjectPurge {
    private ProjectPurge() {}

    /** Deletes the records. Nodes then remove the instances in no particular order. */
    public static Plan apply(Ledger ledger, String project) {
        String prefix = project + "/";
        List<Plan.Step> steps = ledger.goals.keys(prefix).stream()
                .map(key -> new Plan.Step(key.substring(prefix.length()), Plan.Action.REMOVE, ""))
                .toList();
        Stream.of(ledger.goals, ledger.allocations, ledger.statuses, ledger.versions, ledger.secrets)
                .forEach(table -> table.keys(prefix).forEach(table::remove));
        Stream.of(ledger.peerLists, ledger.obstacles, ledger.timings, ledger.boots)
                .forEach(table -> table.remove(project));
        return new Plan(List.of(), steps);
    }
}
