package dev.reeve.lifecycle;

/** Where an instance is in its life. */
sealed interface Phase {
    /** Something of a run may exist on the machine. No other run starts until it has ended. */
    sealed interface Active extends Phase {
        Run run();
    }

    record Waiting() implements Phase {}

    record Launching(Run run) implements Active {}

    record Started(Run run, Checkup checkup) implements Active {}

    record Stopping(Run run, Cause cause, String reason) implements Active {}

    record BackingOff(Moment until, String reason) implements Phase {}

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
