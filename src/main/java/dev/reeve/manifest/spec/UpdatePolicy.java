package dev.reeve.manifest.spec;

import java.time.Duration;

/**
 * How a changed service's replicas are replaced.
 *
 * @param parallelism how many at a time; 0 for all
 * @param monitor how long each must stay ready to count as updated
 * @param delay an extra pause before the next replicas
 */
public record UpdatePolicy(int parallelism, Duration monitor, Duration delay, OnFailure failureAction) {
    public static final UpdatePolicy DEFAULT =
            new UpdatePolicy(1, Duration.ofMillis(500), Duration.ZERO, OnFailure.ROLLBACK);

    public enum OnFailure {
        ROLLBACK,
        PAUSE,
        CONTINUE
    }
}
