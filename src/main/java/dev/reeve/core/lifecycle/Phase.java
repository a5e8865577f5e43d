package dev.reeve.core.lifecycle;

/** The phase of an instance's lifecycle. */
sealed interface Phase {
    /** A phase in which a run may have processes. No other run starts until it has ended. */
    sealed interface Active extends Phase {
        Run run();
    }

    /** A phase between runs, from which the instance can be started or removed. */
    sealed interface Idle extends Phase {}

    record Waiting() implements Idle {}

    record Launching(Run run) implements Active {}

    record Started(Run run, HealthState healthState) implements Active {}

    /** The run is being stopped. {@code blocked} says why it cannot be, and is normally empty. */
    record Stopping(Run run, Cause cause, String reason, String blocked) implements Active {}

    record BackingOff(MonotonicTime until, String reason) implements Idle {}

    record Stopped() implements Idle {}

    record Completed(String note) implements Idle {}

    record Failed(String reason) implements Idle {}

    record Removing(long run) implements Phase {}

    record Gone() implements Phase {}

    enum Cause {
        /** The goal no longer wants this run. */
        REQUEST,
        /** The run is wanted but is not working. It is restarted whatever its exit code. */
        FAULT,
        /** The main process exited by itself. */
        EXIT
    }
}
