package dev.reeve.core.planning;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toSet;

import dev.reeve.core.lifecycle.FoundRun;
import dev.reeve.core.lifecycle.Goal;
import dev.reeve.core.lifecycle.ServiceId;
import dev.reeve.core.lifecycle.SpecFingerprint;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Classifies the goals of a store that has missed some changes, so that acting on them does not undo those changes.
 *
 * @param kept the goals that match the runs on the machine
 * @param stopped the goals of services that appear to have been stopped or removed since, changed to stopped
 * @param dropped the goals that the runs contradict; their services become unmanaged
 */
public record OutdatedGoals(List<Goal> kept, List<Goal> stopped, List<Goal> dropped) {
    public static OutdatedGoals compare(Collection<Goal> goals, Collection<FoundRun> found) {
        Map<ServiceId, List<FoundRun>> runs = byService(found);
        OutdatedGoals sorted = new OutdatedGoals(new ArrayList<>(), new ArrayList<>(), new ArrayList<>());
        for (Goal goal : goals) {
            List<FoundRun> own = runs.getOrDefault(goal.id(), List.of());
            // A fleet's goals are always dropped, because the server sends the current ones again.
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

    /**
     * Returns true if a live run has a higher revision than its goal. A goal is stored before any of its runs starts,
     * so this proves that the store is outdated.
     */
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
        Set<Integer> replicas = runs.stream().map(run -> run.id().replica()).collect(toSet());
        List<String> fingerprints = List.of("", SpecFingerprint.of(goal.spec()));
        return !goal.midUpdate()
                && replicas.equals(goal.replicas().boxed().collect(toSet()))
                && runs.stream()
                        .allMatch(run -> run.revision() == goal.revision()
                                && fingerprints.contains(run.fingerprint())
                                && (run.hasEnded() || goal.desire() == Goal.Desire.RUNNING));
    }
}
