package dev.reeve.agent.assignment;

import static java.util.stream.Collectors.toSet;

import dev.reeve.agent.handler.DataDeleter;
import dev.reeve.agent.loop.AgentState;
import dev.reeve.agent.loop.Assignments;
import dev.reeve.agent.loop.EventLoop;
import dev.reeve.agent.loop.PendingAllocation;
import dev.reeve.agent.store.WriteBatch;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.core.lifecycle.Supervisor;
import dev.reeve.core.ownership.Ownership;
import dev.reeve.core.placement.NodeOffer;
import dev.reeve.host.volume.Volumes;
import dev.reeve.manifest.spec.FleetSpecs;
import dev.reeve.manifest.spec.Mount;
import dev.reeve.manifest.spec.ServiceSpec;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;

/**
 * Decides whether this node will run an assignment. The fleet never gets one of the machine's own projects or volumes.
 */
public record AssignmentValidator(
        EventLoop loop, DataDeleter deletions, NodeCapabilities capabilities, Volumes volumes) {
    private record LoopSnapshot(boolean owned, boolean runsLocally, Set<String> volumes, Set<InstanceId> running) {}

    /** Returns why assignments are refused. The project and volumes of those that are accepted become the fleet's. */
    Map<InstanceId, String> refusals(String project, List<PendingAllocation> due)
            throws IOException, InterruptedException {
        List<PendingAllocation> wanted = due.stream()
                .filter(pending -> pending.assignment().order().wantsRun())
                .toList();
        Map<InstanceId, String> refusals = new HashMap<>();
        if (wanted.isEmpty()) {
            return refusals;
        }
        // The caller tries again. No deletion begins while an assignment wants to run.
        loop.call((_, _) -> {
            deletions.refuseIfInProgress(project);
            return true;
        });
        LoopSnapshot sight = loop.call((state, _) -> new LoopSnapshot(
                state.assignments().ownsProject(project),
                runsLocally(state.supervisor(), project),
                wanted.stream()
                        .flatMap(AssignmentValidator::volumesOf)
                        .filter(state.assignments()::ownsVolume)
                        .collect(toSet()),
                wanted.stream()
                        .filter(pending -> runsAsAssigned(state, pending))
                        .map(PendingAllocation::id)
                        .collect(toSet())));
        boolean taken = sight.runsLocally() || (!sight.owned() && hasLocalData(project));
        NodeOffer offer = capabilities.offer();
        Set<String> claimed = new TreeSet<>();
        for (PendingAllocation pending : wanted) {
            ServiceSpec spec = pending.assignment().spec();
            Optional.of(pending.stored().objection())
                    .filter(objection -> !objection.isEmpty())
                    .or(() -> Optional.of("it has a project " + project + " of its own, or that one's data")
                            .filter(_ -> taken))
                    .or(() -> sight.running().contains(pending.id())
                            ? offer.objectionToKeeping(spec)
                            : offer.objectionTo(spec))
                    .or(() -> volumesOf(pending)
                            .filter(name -> !sight.volumes().contains(name) && volumes.exists(name))
                            .findFirst()
                            .map(name -> "it has a volume " + name + " of its own"))
                    .ifPresentOrElse(
                            why -> refusals.put(pending.id(), why),
                            () -> volumesOf(pending).forEach(claimed::add));
        }
        if (refusals.size() < wanted.size()
                && !(sight.owned() && sight.volumes().containsAll(claimed))) {
            loop.call((state, _) -> {
                if (runsLocally(state.supervisor(), project)) {
                    throw new RefusedException(
                            ErrorCode.CONFLICT, "A project " + project + " has just been brought up here.");
                }
                state.store(Assignments.ownershipChanges(List.of(project), claimed, true), new WriteBatch());
                return true;
            });
        }
        return refusals;
    }

    private static boolean runsAsAssigned(AgentState state, PendingAllocation pending) {
        return state.supervisor()
                .running(pending.id())
                .filter(run -> run.revision() == pending.revision())
                .isPresent();
    }

    private static boolean runsLocally(Supervisor supervisor, String project) {
        return supervisor.goals(project).stream().anyMatch(goal -> goal.allocated() == null);
    }

    private boolean hasLocalData(String project) throws IOException {
        Ownership.Data data = deletions.dataOf(project).survey();
        return !data.services().isEmpty() || data.hasState();
    }

    private static Stream<String> volumesOf(PendingAllocation pending) {
        return FleetSpecs.volumes(pending.assignment().spec()).stream().map(Mount.Named::name);
    }
}
