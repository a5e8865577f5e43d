package dev.reeve.agent;

import static java.util.stream.Collectors.toSet;

import dev.reeve.agent.store.Batch;
import dev.reeve.lifecycle.InstanceId;
import dev.reeve.lifecycle.Ownership;
import dev.reeve.lifecycle.RefusedException;
import dev.reeve.linux.Self;
import dev.reeve.manifest.Settings;
import dev.reeve.manifest.spec.FleetSpecs;
import dev.reeve.manifest.spec.Mount;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.placement.Offer;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;

/** Decides whether this node will run what a fleet has assigned. The fleet gets nothing that is the machine's own. */
record Vetting(Parts parts, String project) {
    private record Sight(boolean owned, boolean runsLocally, Set<String> volumes, Set<InstanceId> running) {}

    static Optional<String> objectionTo(ServiceSpec spec, Settings settings) {
        return settings.node().allowance().objectionTo(spec, agentUser());
    }

    static String agentUser() {
        return Self.userName();
    }

    /** The project and the volumes of those that it takes are the fleet's from then on. */
    Map<InstanceId, String> refusals(List<Held> due) throws IOException, InterruptedException {
        List<Held> wanted = due.stream()
                .filter(held -> held.assignment().order().wantsRun())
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
                                .flatMap(Vetting::volumesOf)
                                .filter(core.assignments()::ownsVolume)
                                .collect(toSet()),
                        wanted.stream()
                                .filter(held -> runsAsAssigned(core, held))
                                .map(Held::id)
                                .collect(toSet())));
        boolean taken = sight.runsLocally() || (!sight.owned() && hasLocalData());
        Offer offer = Offers.of(parts);
        Set<String> claimed = new TreeSet<>();
        for (Held held : wanted) {
            ServiceSpec spec = held.assignment().spec();
            Optional.of(held.stored().objection())
                    .filter(objection -> !objection.isEmpty())
                    .or(() -> Optional.of("it has a project " + project + " of its own, or that one's data")
                            .filter(_ -> taken))
                    .or(() -> sight.running().contains(held.id())
                            ? offer.objectionToKeeping(spec)
                            : offer.objectionTo(spec))
                    .or(() -> volumesOf(held)
                            .filter(name -> !sight.volumes().contains(name)
                                    && parts.containers().volumeStore().exists(name))
                            .findFirst()
                            .map(name -> "it has a volume " + name + " of its own"))
                    .ifPresentOrElse(
                            why -> refusals.put(held.id(), why),
                            () -> volumesOf(held).forEach(claimed::add));
        }
        if (refusals.size() < wanted.size()
                && !(sight.owned() && sight.volumes().containsAll(claimed))) {
            parts.loop().ask((core, _) -> {
                if (runsLocally(core)) {
                    throw new RefusedException(
                            RefusedException.Kind.CONFLICT, "A project " + project + " has just been brought up here.");
                }
                core.store(Assignments.owning(List.of(project), claimed, true), new Batch());
                return true;
            });
        }
        return refusals;
    }

    private static boolean runsAsAssigned(Core core, Held held) {
        return core.supervisor()
                .running(held.id())
                .filter(run -> run.revision() == held.revision())
                .isPresent();
    }

    private boolean runsLocally(Core core) {
        return core.supervisor().goals(project).stream().anyMatch(goal -> goal.allocated() == null);
    }

    private boolean hasLocalData() throws IOException {
        Ownership.Data data = parts.deletions().dataOf(project).survey();
        return !data.services().isEmpty() || data.hasState();
    }

    private static Stream<String> volumesOf(Held held) {
        return FleetSpecs.volumes(held.assignment().spec()).stream().map(Mount.Named::name);
    }
}
