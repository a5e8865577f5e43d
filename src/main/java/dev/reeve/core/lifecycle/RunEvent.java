package dev.reeve.core.lifecycle;

/** News from the machine. Any of it may come late or twice. */
public sealed interface RunEvent {
    InstanceId id();

    long run();

    record Launched(InstanceId id, long run, int pid, MonotonicTime began) implements RunEvent {}

    /** The shim is stopping the run, on the order of this agent, an earlier one or a signal. */
    record StopBegan(InstanceId id, long run) implements RunEvent {}

    /** A process of a run that is being stopped has outlived SIGKILL. The stop goes on. */
    record StopBlocked(InstanceId id, long run, String reason) implements RunEvent {}

    /** The main process is gone, but others may remain. */
    record Exited(InstanceId id, long run, RunOutcome ending) implements RunEvent {}

    /** Every process of the run is gone. */
    record Ended(InstanceId id, long run, RunOutcome ending) implements RunEvent {}

    record Probed(InstanceId id, long run, long probe, Result result, String detail) implements RunEvent {
        public enum Result {
            PASSED,
            /** It passed, but the run had yet to listen on its ports. */
            PASSED_BEFORE_LISTENING,
            /** The same, and its entrypoint script was running a server that only the run itself can reach. */
            PASSED_DURING_SETUP,
            FAILED,
            /** Reeve could not run the probe, so it says nothing about the service. */
            SKIPPED
        }

        public boolean passed() {
            return result != Result.FAILED && result != Result.SKIPPED;
        }
    }

    /** {@code total} counts all of the instance's runs. */
    record OutputLost(InstanceId id, long run, long total) implements RunEvent {}

    record Destroyed(InstanceId id, long run) implements RunEvent {}
}
