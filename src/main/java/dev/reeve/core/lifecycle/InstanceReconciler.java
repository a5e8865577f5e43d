package dev.reeve.core.lifecycle;

import static java.util.Objects.requireNonNull;

import dev.reeve.manifest.spec.ServiceSpec;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Moves an instance one step towards its goal. It uses only the current state, not past events, so it is safe to run at
 * any time.
 */
final class InstanceReconciler {
    /** An instance's goal, and the constraints that its dependencies and dependents put on it. */
    interface Context {
        /** Returns the goal if the instance should run, and otherwise null. */
        @Nullable
        Goal goal();

        /** Returns true if the instance should exist, even when it should not run. */
        boolean isKept();

        boolean mayStart();

        /** Returns true if a direct or indirect dependency is not ready. */
        boolean hasUnreadyDependency();

        /** Returns how long it can take to learn that a dependency on another node has failed. */
        Duration restartDelay();

        /** Returns true once every dependent that is also stopping has stopped. */
        boolean mayStop();
    }

    private InstanceReconciler() {}

    /**
     * Returns the next state, or the same instance if there is nothing to do. {@code nextRun} is the number for a
     * launch or a removal.
     */
    static Instance step(Instance instance, Context around, long nextRun, MonotonicTime now) {
        Goal goal = around.goal();
        return switch (instance.phase()) {
            case Phase.Removing _ -> instance;
            case Phase.Gone _ -> around.isKept() ? Instance.fresh(instance.id()) : instance;
            case Phase.Stopping _ -> instance;
            case Phase.Active active -> {
                if (goal != null && instance.hasRevisionOf(goal)) {
                    yield stepActive(instance, goal, around, now);
                }
                yield around.mayStop()
                        ? instance.withPhase(new Phase.Stopping(active.run(), Phase.Cause.REQUEST, ""))
                        : instance;
            }
            case Phase.Waiting _, Phase.BackingOff _, Phase.Stopped _, Phase.Completed _, Phase.Failed _ ->
                goal == null ? retire(instance, around, nextRun) : stepInactive(instance, goal, around, nextRun, now);
        };
    }

    private static Instance retire(Instance instance, Context around, long ticket) {
        if (!around.isKept()) {
            return instance.withPhase(new Phase.Removing(ticket));
        }
        return instance.phase() instanceof Phase.Stopped ? instance : instance.withPhase(new Phase.Stopped());
    }

    private static Instance stepInactive(
            Instance instance, Goal goal, Context around, long nextRun, MonotonicTime now) {
        RunHistory history = instance.history();
        Phase phase = instance.phase();
        if (!instance.hasRevisionOf(goal)) {
            return instance.following(goal).with(history.withCounts(0, 0)).withPhase(new Phase.Waiting());
        }
        if (instance.attempt() != goal.attempt() || phase instanceof Phase.Stopped) {
            Phase next = phase instanceof Phase.Completed && !goal.spec().servesOthers() ? phase : new Phase.Waiting();
            return instance.following(goal)
                    .with(history.withCounts(history.restarts(), 0))
                    .withPhase(next);
        }
        if (phase instanceof Phase.BackingOff backingOff && backingOff.until().hasCome(now)) {
            return instance.with(history.withCounts(history.restarts() + 1, history.streak()))
                    .withPhase(new Phase.Waiting());
        }
        if (phase instanceof Phase.Waiting && around.mayStart()) {
            return instance.withPhase(new Phase.Launching(new Run(nextRun, goal.revision(), 0, now)));
        }
        return instance;
    }

    private static Instance stepActive(Instance instance, Goal goal, Context around, MonotonicTime now) {
        if (!(instance.phase() instanceof Phase.Started(Run run, HealthState healthState))) {
            return instance.attempt() == goal.attempt() ? instance : instance.following(goal);
        }
        if (instance.attempt() != goal.attempt()) {
            return instance.following(goal).withPhase(new Phase.Started(run, healthState.withNewDeadline(now)));
        }
        boolean atRisk = (healthState.failures() > 0 || healthState.health() == Health.UNHEALTHY)
                && goal.spec().restartsWhenUnhealthy(healthState.ready());
        if (atRisk && !healthState.equals(healthState.excused(now)) && around.hasUnreadyDependency()) {
            return instance.withPhase(new Phase.Started(run, healthState.excused(now)));
        }
        if (healthState.restartAt(goal.spec(), around.restartDelay()).hasCome(now)) {
            return Transitions.fault(instance, run, healthState.problem(goal.spec()));
        }
        if (healthState.deadline(goal.spec()).hasCome(now)) {
            return instance.withPhase(new Phase.Started(run, healthState.pastDeadline()));
        }
        return healthState.nextProbe().hasCome(now)
                ? instance.withPhase(new Phase.Started(run, healthState.probing()))
                : instance;
    }

    /** Returns the effect that a step requires, if any. */
    static Optional<Effect> effect(Instance before, Instance after, @Nullable Goal goal) {
        InstanceId id = after.id();
        boolean entered = before.phase().getClass() != after.phase().getClass();
        return Optional.ofNullable(
                switch (after.phase()) {
                    case Phase.Launching(Run run) ->
                        entered
                                ? new Effect.Launch(
                                        id,
                                        run.number(),
                                        run.revision(),
                                        requireNonNull(goal).spec())
                                : null;
                    case Phase.Stopping stopping ->
                        entered ? new Effect.Stop(id, stopping.run().number()) : null;
                    case Phase.Removing(long ticket) -> entered ? new Effect.Destroy(id, ticket) : null;
                    case Phase.Started(Run run, HealthState healthState) -> {
                        boolean sent = before.phase() instanceof Phase.Started earlier
                                && earlier.healthState().probes() != healthState.probes();
                        ServiceSpec spec = requireNonNull(goal).spec();
                        yield sent
                                ? new Effect.Check(
                                        id,
                                        run.number(),
                                        healthState.probes(),
                                        healthState.ready(),
                                        spec,
                                        requireNonNull(spec.healthCheck()))
                                : null;
                    }
                    case Phase.Waiting _,
                            Phase.BackingOff _,
                            Phase.Stopped _,
                            Phase.Completed _,
                            Phase.Failed _,
                            Phase.Gone _ -> null;
                });
    }
}
