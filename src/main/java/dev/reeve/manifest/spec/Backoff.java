package dev.reeve.manifest.spec;

import java.time.Duration;

/** How long to wait before starting a crashed service again. */
public record Backoff(Duration initial, Duration max, double multiplier, Duration resetAfter) {
    public static final Backoff DEFAULT =
            new Backoff(Duration.ofSeconds(1), Duration.ofSeconds(30), 2, Duration.ofSeconds(30));

    /** The wait after the given number of failures in a row, counted from 1. */
    public Duration delay(int failures) {
        if (initial.isZero()) {
            return Duration.ZERO;
        }
        double milliseconds = initial.toMillis() * Math.pow(multiplier, failures - 1);
        return milliseconds < max.toMillis() ? Duration.ofMillis(Math.round(milliseconds)) : max;
    }
}
