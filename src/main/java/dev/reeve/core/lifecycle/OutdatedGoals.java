package dev.reeve.core.lifecycle;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toSet;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;

/**
 * What to do with the goals of a store that has missed some changes, so that acting on them undoes none of those.
 *
 * @param kept those that the machine agrees with
 * @param stopped those of services that seem to have been stopped or removed since, now as stopped
 * @param dropped those that the machine contradicts, whose services become unmanaged
 */
public record OutdatedGoals(List<Goal> kept, List<Goal> stopped, List<Goal> dropped) {
    public static OutdatedGoals compare(Collection<Goal> goals, Collection<FoundRun> found) {
        Map<ServiceId, List<FoundRun>> runs = byService(found);
        OutdatedGoals sorted = new OutdatedGoals(new ArrayList<>(), new ArrayList<>(), new ArrayList<>());
        for (Goal goal : goals) {
            List<FoundRun> own = runs.getOrDefault(goal.id(), List.of());
            // A fleet's server knows better than any copy, and sends its goals again.
            if (goal.allocated() != null || !(own.isEmpty() || agrees(goal, own))) {
                sorted.dropped.add(goal);
            } else if (goal.desire() == Goal.Desire.RUNNING && own.stream().allMatch(FoundRun::wasAskedToStop)) {
                sorted.stopped.add(goal.with(Goal.Desire.STOPPED));
            } else {
                sorted.kept.add(goal);
            }
        }
        return sorted;
    }

    /** Whether a live run has a revision that its goal has yet to reach. A goal is stored before any run of it begins. */
    public static boolean areBehind(Collection<Goal> goals, Collection<FoundRun> found) {
        Map<ServiceId, List<FoundRun>> runs = byService(found);
        return goals.stream()
                .filter(goal -> goal.allocated() == null)
                .anyMatch(goal -> runs.getOrDefault(goal.id(), List.of()).stream()
                        .anyMatch(run -> !run.hasEnded() && run.revision() > goal.lastRevision()));
    }

    private static Map<ServiceId, List<FoundRun>> byService(Collection<FoundRun> found) {
        return found.stream().collect(groupingBy(run -> run.id().service()));
    }

    private static boolean agrees(Goal goal, List<FoundRun> runs) {
        String fingerprint = SpecFingerprint.of(goal.spec());
        return (goal.rollout() == null || goal.rollout().stage() == Rollout.Stage.UNDONE)
                && runs.stream()
                        .map(run -> run.id().replica())
                        .collect(toSet())
                        .equals(goal.replicas().boxed().collect(toSet()))
                && runs.stream()
                        .allMatch(run -> run.revision() == goal.revision()
                                && (run.fingerprint().isEmpty()
                                        || run.fingerprint().equals(fingerprint))
                                && (run.hasEnded() || goal.desire() == Goal.Desire.RUNNING));
    }
}
