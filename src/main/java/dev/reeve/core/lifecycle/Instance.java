package dev.reeve.core.lifecycle;

import org.jspecify.annotations.Nullable;

/** The state of one replica. {@code revision} and {@code attempt} are those of the goal that it last acted on. */
record Instance(InstanceId id, Phase phase, long revision, long attempt, RunHistory history) {
    static Instance fresh(InstanceId id) {
        return new Instance(id, new Phase.Waiting(), 0, 0, RunHistory.NONE);
    }

    Instance withPhase(Phase next) {
        return new Instance(id, next, revision, attempt, history);
    }

    Instance with(RunHistory next) {
        return new Instance(id, phase, revision, attempt, next);
    }

    /** Returns the instance with its run stopping because the goal no longer wants it. */
    Instance stopping(Run run) {
        return withPhase(new Phase.Stopping(run, Phase.Cause.REQUEST, "", ""));
    }

    Instance following(Goal goal) {
        return new Instance(id, phase, goal.revision(), goal.attempt(), history);
    }

    /** Returns true if the instance has the goal's revision. {@code goal} is null if it should not run. */
    boolean hasRevisionOf(@Nullable Goal goal) {
        return goal != null && goal.revision() == revision;
    }
}
