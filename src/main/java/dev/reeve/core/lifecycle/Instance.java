package dev.reeve.core.lifecycle;

import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** One replica's whole state, with the goal's {@code revision} and {@code attempt} that it last acted on. */
record Instance(InstanceId id, Phase phase, long revision, long attempt, RunHistory history) {
    static Instance fresh(InstanceId id) {
        return new Instance(id, new Phase.Waiting(), 0, 0, RunHistory.NONE);
    }

    Instance in(Phase next) {
        return new Instance(id, next, revision, attempt, history);
    }

    Instance with(RunHistory next) {
        return new Instance(id, phase, revision, attempt, next);
    }

    Instance following(Goal goal) {
        return new Instance(id, phase, goal.revision(), goal.attempt(), history);
    }

    /** Whether it is wanted as it is. {@code goal} is null when it should not run at all. */
    boolean fits(@Nullable Goal goal) {
        return goal != null && goal.revision() == revision;
    }

    /** When time alone calls for a decision. */
    MonotonicTime alarm(@Nullable Goal goal, Duration restartDelay) {
        if (goal == null || !fits(goal)) {
            return MonotonicTime.NEVER;
        }
        if (phase instanceof Phase.Started(Run _, HealthState healthState)) {
            return healthState
                    .nextProbe()
                    .orEarlier(healthState.deadline(goal.spec()))
                    .orEarlier(healthState.restartAt(goal.spec(), restartDelay));
        }
        return phase instanceof Phase.BackingOff backingOff ? backingOff.until() : MonotonicTime.NEVER;
    }
}
