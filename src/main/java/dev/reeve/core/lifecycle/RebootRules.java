package dev.reeve.core.lifecycle;

import static java.util.Objects.requireNonNull;

import dev.reeve.base.value.Signal;
import dev.reeve.manifest.spec.Dependency;
import dev.reeve.manifest.spec.RestartPolicy;
import dev.reeve.manifest.spec.ServiceSpec;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Decides what a reboot or a halt does to instances. Every instance starts afresh, except those with {@code rerun: up}
 * that have ended. An instance that was running starts again even if it depends on one of those.
 */
final class RebootRules {
    private static final int TERMINATED = 128 + Signal.TERM.number();

    private RebootRules() {}

    /** Resets a project's instances for a boot. Call this before any of them is reconciled. */
    static void reset(ProjectGraph project) {
        List<Goal> goals = project.goals();
        project.slots()
                .filter(slot -> !(slot.instance().phase() instanceof Phase.Active) && !staysEnded(slot))
                .forEach(slot -> slot.set(slot.instance()
                        .withPhase(new Phase.Waiting())
                        .with(slot.instance().history().withCounts(0, 0))));
        Stream<ServiceSpec> specs = goals.stream().flatMap(Goal::specs);
        if (specs.anyMatch(spec -> spec.policy().restart().rerunsAtUp())) {
            Set<String> stalled = new HashSet<>();
            Goal.graph(goals).layers().keySet().forEach(name -> order(requireNonNull(project.find(name)), stalled));
        }
    }

    /** Decides what a service waits for during the boot. {@code stalled} collects the services that will not start. */
    private static void order(ServiceNode service, Set<String> stalled) {
        List<Goal> obstacles = requireNonNull(service.goal()).spec().policy().dependsOn().stream()
                .filter(dependency -> stalled.contains(dependency.service()))
                .flatMap(dependency -> obstacle(dependency, service.project()).stream())
                .toList();
        for (InstanceSlot slot : service.slots()) {
            if (staysEnded(slot)) {
                stalled.add(service.id().name());
            } else if (wasRunning(slot)) {
                slot.excuse(obstacles);
            } else if (!obstacles.isEmpty()) {
                stalled.add(service.id().name());
            }
        }
        // A run that is still being cleaned up may turn out to have ended.
        if (service.slots().stream()
                .anyMatch(slot ->
                        staysEnded(slot) || (rerunsAtUp(slot) && slot.instance().phase() instanceof Phase.Active))) {
            service.awaitDependencies();
        }
    }

    /** Returns the goal of a stalled dependency, unless it has completed and that is enough. */
    private static Optional<Goal> obstacle(Dependency dependency, ProjectGraph project) {
        ServiceNode node = requireNonNull(project.find(dependency.service()));
        Goal goal = requireNonNull(node.goal());
        boolean met = node.slots().stream().allMatch(slot -> slot.instance().phase() instanceof Phase.Completed)
                && dependency.condition() != Dependency.Condition.SERVICE_HEALTHY
                && !goal.spec().servesOthers();
        return met ? Optional.empty() : Optional.of(goal);
    }

    /** After a halt, only instances that had started are stored as {@code STOPPED}; see {@link #outlastsHalt}. */
    private static boolean wasRunning(InstanceSlot slot) {
        StoredInstance stored = slot.stored;
        Goal goal = slot.goal();
        return stored != null
                && goal != null
                && stored.revision() == goal.revision()
                && stored.attempt() == goal.attempt()
                && stored.state() != InstanceState.WAITING
                && stored.state() != InstanceState.FAILED;
    }

    /** Returns true if the next boot must find the instance's current state in the store, rather than "stopped". */
    static boolean outlastsHalt(InstanceSlot slot) {
        return staysEnded(slot) || (slot.goal() != null && slot.instance().phase() instanceof Phase.Waiting);
    }

    private static boolean staysEnded(InstanceSlot slot) {
        Phase phase = slot.instance().phase();
        boolean failed =
                phase instanceof Phase.Failed && endedByItself(slot.instance().history());
        return rerunsAtUp(slot) && (phase instanceof Phase.Completed || failed);
    }

    /**
     * Returns false if a shutdown may have caused the failure. That is so after SIGTERM, and when there is no exit code
     * because the program never started or its shim died.
     */
    static boolean endedByItself(RunHistory history) {
        Integer code = history.exitCode();
        return code != null && code != TERMINATED;
    }

    private static boolean rerunsAtUp(InstanceSlot slot) {
        Goal goal = slot.currentGoal();
        return goal != null && goal.spec().policy().restart().rerunsAtUp();
    }

    /** Restores an exit from an earlier boot if the restart policy makes it final. Other runs count as aborted. */
    static RunEvent resolve(RunEvent event, InstanceSlot slot) {
        if (event instanceof RunEvent.Ended(InstanceId id, long run, RunOutcome.Aborted(RunOutcome.Exit exit))
                && exit != null
                && rerunsAtUp(slot)) {
            RestartPolicy policy = requireNonNull(slot.goal()).spec().policy().restart();
            return exit.code() == 0 || !policy.afterFailure() ? new RunEvent.Ended(id, run, exit) : event;
        }
        return event;
    }
}
