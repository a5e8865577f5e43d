package dev.reeve.core.lifecycle;

/** Where an instance is in its life. */
sealed interface Phase {
    /** Something of a run may exist on the machine. No other run starts until it has ended. */
    sealed interface Active extends Phase {
        Run run();
    }

    record Waiting() implements Phase {}

    record Launching(Run run) implements Active {}

    record Started(Run run, HealthState checkup) implements Active {}

    /** {@code blocked} says why the run cannot be ended; it is empty while it can. */
    record Stopping(Run run, Cause cause, String reason, String blocked) implements Active {
        Stopping(Run run, Cause cause, String reason) {
            this(run, cause, reason, "");
        }
    }

    record BackingOff(MonotonicTime until, String reason) implements Phase {}

    record Stopped() implements Phase {}

    record Completed(String note) implements Phase {}

    record Failed(String reason) implements Phase {}

    record Removing(long ticket) implements Phase {}

    record Gone() implements Phase {}

    enum Cause {
        /** The goal no longer wants this run. */
        REQUEST,
        /** It is wanted, but does not work. Another follows whatever its exit code. */
        FAULT,
        /** Its main process ended by itself. */
        EXIT
    }
}
