package dev.reeve.core.lifecycle;

/** Something that happened to a run. Any event may arrive late or more than once. */
public sealed interface RunEvent {
    InstanceId id();

    long run();

    record Launched(InstanceId id, long run, int pid, MonotonicTime began) implements RunEvent {}

    /** The shim has begun to stop the run, at the request of this agent or an earlier one, or because of a signal. */
    record StopBegan(InstanceId id, long run) implements RunEvent {}

    /** A process has survived SIGKILL. The shim continues to stop the run. */
    record StopBlocked(InstanceId id, long run, String reason) implements RunEvent {}

    /** The main process is gone, but others may remain. */
    record Exited(InstanceId id, long run, RunOutcome outcome) implements RunEvent {}

    /** Every process of the run is gone. */
    record Ended(InstanceId id, long run, RunOutcome outcome) implements RunEvent {}

    record Probed(InstanceId id, long run, long probe, Result result, String detail) implements RunEvent {
        public enum Result {
            PASSED,
            /** The probe passed, but the run was not yet listening on its ports. */
            PASSED_BEFORE_LISTENING,
            /** As above, and the entrypoint script was running a server that only the run itself can reach. */
            PASSED_DURING_SETUP,
            FAILED,
            /** Reeve could not run the probe, so it says nothing about the service. */
            SKIPPED
        }

        public boolean passed() {
            return result != Result.FAILED && result != Result.SKIPPED;
        }
    }

    /** The shim had to drop output. {@code total} is the number of bytes over all of the instance's runs. */
    record OutputLost(InstanceId id, long run, long total) implements RunEvent {}

    record Destroyed(InstanceId id, long run) implements RunEvent {}
}
