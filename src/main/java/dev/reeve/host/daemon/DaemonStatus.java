package dev.reeve.host.daemon;

/** The result of checking a daemon. */
public sealed interface DaemonStatus {
    /** {@code crashed} is true if a daemon exited during this boot without being asked to stop. */
    record NotRunning(boolean crashed) implements DaemonStatus {}

    /** {@code answer} is the body of its health check. */
    record Healthy(int pid, String answer) implements DaemonStatus {}

    record Unhealthy(int pid, String reason) implements DaemonStatus {}
}
