package dev.reeve.agent;

import static java.util.stream.Collectors.toSet;

import dev.reeve.agent.store.WriteBatch;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.core.lifecycle.Ownership;
import dev.reeve.core.placement.NodeOffer;
import dev.reeve.manifest.AgentSettings;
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

/** Decides whether this node will run what a fleet has assigned. The fleet gets nothing that is the machine's own. */
record AssignmentValidator(Parts parts, String project) {
    private record Sight(boolean owned, boolean runsLocally, Set<String> volumes, Set<InstanceId> running) {}

    static Optional<String> objectionTo(ServiceSpec spec, AgentSettings settings) {
        return settings.node().allowance().objectionTo(spec, agentUser());
    }

    static String agentUser() {
        return CurrentProcess.userName();
    }

    /** The project and the volumes of those that it takes are the fleet's from then on. */
    Map<InstanceId, String> refusals(List<PendingAllocation> due) throws IOException, InterruptedException {
        List<PendingAllocation> wanted = due.stream()
                .filter(pending -> pending.assignment().order().wantsRun())
                .toList();
        Map<InstanceId, String> refusals = new HashMap<>();
        if (wanted.isEmpty()) {
            return refusals;
        }
        // The caller tries again. No deletion begins while an assignment wants to run.
        parts.loop().ask((_, _) -> {
            parts.deletions().refuseIfUnderWay(project);
            return true;
        });
        Sight sight = parts.loop()
                .ask((core, _) -> new Sight(
                        core.assignments().ownsProject(project),
                        runsLocally(core),
                        wanted.stream()
                                .flatMap(AssignmentValidator::volumesOf)
                                .filter(core.assignments()::ownsVolume)
                                .collect(toSet()),
                        wanted.stream()
                                .filter(pending -> runsAsAssigned(core, pending))
                                .map(PendingAllocation::id)
                                .collect(toSet())));
        boolean taken = sight.runsLocally() || (!sight.owned() && hasLocalData());
        NodeOffer offer = NodeCapabilities.of(parts);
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
                            .filter(name -> !sight.volumes().contains(name)
                                    && parts.containers().volumeStore().exists(name))
                            .findFirst()
                            .map(name -> "it has a volume " + name + " of its own"))
                    .ifPresentOrElse(
                            why -> refusals.put(pending.id(), why),
                            () -> volumesOf(pending).forEach(claimed::add));
        }
        if (refusals.size() < wanted.size()
                && !(sight.owned() && sight.volumes().containsAll(claimed))) {
            parts.loop().ask((core, _) -> {
                if (runsLocally(core)) {
                    throw new RefusedException(
                            ErrorCode.CONFLICT, "A project " + project + " has just been brought up here.");
                }
                core.store(Assignments.owning(List.of(project), claimed, true), new WriteBatch());
                return true;
            });
        }
        return refusals;
    }

    private static boolean runsAsAssigned(AgentState core, PendingAllocation pending) {
        return core.supervisor()
                .running(pending.id())
                .filter(run -> run.revision() == pending.revision())
                .isPresent();
    }

    private boolean runsLocally(AgentState core) {
        return core.supervisor().goals(project).stream().anyMatch(goal -> goal.allocated() == null);
    }

    private boolean hasLocalData() throws IOException {
        Ownership.Data data = parts.deletions().dataOf(project).survey();
        return !data.services().isEmpty() || data.hasState();
    }

    private static Stream<String> volumesOf(PendingAllocation pending) {
        return FleetSpecs.volumes(pending.assignment().spec()).stream().map(Mount.Named::name);
    }
}
