package dev.reeve.server.fleet.ledger;

import dev.reeve.api.wire.AllocationStatus;
import dev.reeve.core.lifecycle.Goal;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.core.lifecycle.InstanceReport;
import dev.reeve.core.lifecycle.InstanceState;
import dev.reeve.core.lifecycle.ProjectReconciler;
import dev.reeve.core.lifecycle.ProjectReconciler.Placed;
import dev.reeve.core.lifecycle.ProjectReconciler.PlacementFailure;
import dev.reeve.core.lifecycle.ServiceId;
import dev.reeve.server.fleet.ledger.LedgerRecords.Obstacle;
import dev.reeve.server.fleet.ledger.LedgerRecords.Obstacles;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * An immutable view of one project in the ledger. Any thread may use it.
 *
 * @param nodes the node of each instance, ignoring retired allocations
 */
public record ProjectSnapshot(
        String project,
        List<Goal> goals,
        Map<InstanceId, Placed> placements,
        Map<InstanceId, PlacementFailure> failures,
        Map<InstanceId, String> nodes) {
    public static ProjectSnapshot of(Ledger ledger, String project) {
        Map<InstanceId, Placed> placements = new HashMap<>();
        Map<InstanceId, String> nodes = new HashMap<>();
        for (Allocation allocation : ledger.allocations.under(project + "/")) {
            if (!allocation.retired()) {
                Optional<AllocationStatus> status = ledger.statuses.find(allocation.key());
                nodes.put(allocation.id(), allocation.node());
                NodeConnection.Presence presence = ledger.presenceOf(allocation.node());
                Placed placed = new Placed(
                        allocation.order(),
                        allocation.revision(),
                        status.isPresent() && status.get().generation() == allocation.generation(),
                        status.map(AllocationStatus::sighting).orElse(InstanceReport.NOTHING),
                        presence == NodeConnection.Presence.SILENT,
                        presence == NodeConnection.Presence.LOST,
                        status.isPresent() && status.get().generation() == Ledger.OUTDATED);
                placements.put(allocation.id(), placed);
            }
        }
        Map<InstanceId, PlacementFailure> failures = new HashMap<>();
        for (Obstacle obstacle :
                ledger.obstacles.find(project).map(Obstacles::all).orElse(List.of())) {
            obstacle.replicas()
                    .forEach(replica ->
                            failures.put(new InstanceId(project, obstacle.service(), replica), obstacle.hindrance()));
        }
        return new ProjectSnapshot(project, ledger.goals.under(project + "/"), placements, failures, nodes);
    }

    public static String key(ServiceId id) {
        return id.project() + "/" + id.name();
    }

    /** See {@link InstanceReport#staysFailed}. */
    public boolean staysFailed(InstanceId id) {
        Placed placed = placements.get(id);
        return placed != null
                && placed.report().state() == InstanceState.FAILED
                && placed.order().wantsRun()
                && goals.stream()
                        .anyMatch(goal -> goal.id().equals(id.service())
                                && placed.report().staysFailed(goal));
    }

    public ProjectReconciler reconciler() {
        return new ProjectReconciler(project, goals, placements, failures);
    }
}
