package dev.reeve.manifest.spec;

import java.time.Duration;

/** Replaces {@code parallelism} replicas at a time, or all if that is 0. Each must stay ready for {@code monitor}. */
public record UpdatePolicy(int parallelism, Duration monitor, Duration delay, OnFailure failureAction) {
    public static final UpdatePolicy DEFAULT =
            new UpdatePolicy(1, Duration.ofMillis(500), Duration.ZERO, OnFailure.ROLLBACK);

    public enum OnFailure {
        ROLLBACK,
        PAUSE,
        CONTINUE
    }
}
