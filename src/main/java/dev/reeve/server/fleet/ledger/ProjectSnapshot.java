package dev.reeve.server.fleet.ledger;

import dev.reeve.api.wire.AllocationStatus;
import dev.reeve.core.lifecycle.Goal;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.core.lifecycle.InstanceReport;
import dev.reeve.core.lifecycle.InstanceState;
import dev.reeve.core.lifecycle.ProjectReconciler;
import dev.reeve.core.lifecycle.ServiceId;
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
        Map<InstanceId, ProjectReconciler.Placed> posts,
        Map<InstanceId, ProjectReconciler.PlacementFailure> hindrances,
        Map<InstanceId, String> nodes) {
    public static ProjectSnapshot of(Ledger ledger, String project) {
        Map<InstanceId, ProjectReconciler.Placed> posts = new HashMap<>();
        Map<InstanceId, String> nodes = new HashMap<>();
        for (Allocation allocation : ledger.allocations.under(project + "/")) {
            if (!allocation.retired()) {
                Optional<AllocationStatus> status = ledger.statuses.find(allocation.key());
                nodes.put(allocation.id(), allocation.node());
                posts.put(
                        allocation.id(),
                        new ProjectReconciler.Placed(
                                allocation.order(),
                                allocation.revision(),
                                status.isPresent() && status.get().generation() == allocation.generation(),
                                status.map(AllocationStatus::sighting).orElse(InstanceReport.NOTHING),
                                ledger.presenceOf(allocation.node()) == NodeConnection.Presence.SILENT,
                                ledger.isLost(allocation.node()),
                                status.isPresent() && status.get().generation() == Ledger.OUTDATED));
            }
        }
        Map<InstanceId, ProjectReconciler.PlacementFailure> hindrances = new HashMap<>();
        for (LedgerRecords.Obstacle obstacle :
                ledger.obstacles.find(project).map(LedgerRecords.Obstacles::all).orElse(List.of())) {
            obstacle.replicas()
                    .forEach(replica ->
                            hindrances.put(new InstanceId(project, obstacle.service(), replica), obstacle.hindrance()));
        }
        return new ProjectSnapshot(project, ledger.goals.under(project + "/"), posts, hindrances, nodes);
    }

    public static String key(ServiceId id) {
        return id.project() + "/" + id.name();
    }

    /** See {@link InstanceReport#staysFailed}. */
    public boolean staysFailed(InstanceId id) {
        ProjectReconciler.Placed post = posts.get(id);
        return post != null
                && post.report().state() == InstanceState.FAILED
                && post.order().wantsRun()
                && goals.stream()
                        .anyMatch(goal ->
                                goal.id().equals(id.service()) && post.report().staysFailed(goal));
    }

    public ProjectReconciler reconciler() {
        return new ProjectReconciler(project, goals, posts, hindrances);
    }
}
