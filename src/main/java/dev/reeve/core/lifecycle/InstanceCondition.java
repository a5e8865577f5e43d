package dev.reeve.core.lifecycle;

import dev.reeve.manifest.spec.Dependency;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A fact about an instance that affects its dependents or dependencies. A service counts the instances with each. */
enum InstanceCondition {
    STARTED,
    READY,
    HEALTHY,
    COMPLETED,
    /** Still healthy, but its last probe failed. */
    FAILING,
    /** Not expected to become ready soon, so an optional dependent need not wait. */
    TROUBLED,
    /** Applies to a whole service: a rolling update is replacing its replicas. */
    UPDATING,
    /** Still has processes, but is due to be stopped or replaced. */
    LEAVING;

    /** The conditions that a dependent can wait for. */
    static final Set<InstanceCondition> AWAITED = Set.of(STARTED, READY, HEALTHY, COMPLETED);

    static InstanceCondition neededFor(Dependency.Condition condition) {
        return switch (condition) {
            case SERVICE_READY -> READY;
            case SERVICE_STARTED -> STARTED;
            case SERVICE_HEALTHY -> HEALTHY;
            case SERVICE_COMPLETED_SUCCESSFULLY -> COMPLETED;
        };
    }

    /** {@code goal} is null unless the instance should run and has its revision. */
    static Set<InstanceCondition> of(Instance instance, @Nullable Goal goal) {
        if (goal == null) {
            return instance.phase() instanceof Phase.Active ? Set.of(LEAVING) : Set.of();
        }
        return switch (instance.phase()) {
            case Phase.Started(Run _, HealthState health) ->
                switch (health.health()) {
                    case NONE -> health.overdue() ? Set.of(STARTED, READY, TROUBLED) : Set.of(STARTED, READY);
                    case STARTING -> Set.of(STARTED);
                    case HEALTHY ->
                        health.failures() > 0
                                ? Set.of(STARTED, READY, HEALTHY, FAILING)
                                : Set.of(STARTED, READY, HEALTHY);
                    case UNHEALTHY -> Set.of(STARTED, TROUBLED);
                };
            case Phase.Completed _ when !goal.spec().servesOthers() -> Set.of(STARTED, READY, COMPLETED);
            case Phase.Completed _ -> instance.attempt() == goal.attempt() ? Set.of(STARTED, COMPLETED) : Set.of();
            case Phase.BackingOff _, Phase.Failed _ ->
                instance.attempt() == goal.attempt() ? Set.of(TROUBLED) : Set.of();
            case Phase.Waiting _, Phase.Stopped _, Phase.Removing _, Phase.Gone _ -> Set.of();
            case Phase.Launching _, Phase.Stopping _ -> Set.of();
        };
    }
}
