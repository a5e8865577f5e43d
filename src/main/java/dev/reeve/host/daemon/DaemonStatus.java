package dev.reeve.host.daemon;

/** What a look at a daemon found. */
public sealed interface DaemonStatus {
    /** {@code crashed} is true when one died in this boot without being asked to stop. */
    record NotRunning(boolean crashed) implements DaemonStatus {}

    /** {@code answer} is the body of its health check. */
    record Healthy(int pid, String answer) implements DaemonStatus {}

    record Unhealthy(int pid, String reason) implements DaemonStatus {}
}
