package dev.reeve.core.lifecycle;

import java.time.Duration;

/** A reading of the monotonic clock, which all processes share until the machine reboots. */
public record MonotonicTime(long millis) implements Comparable<MonotonicTime> {
    public static final MonotonicTime NEVER = new MonotonicTime(Long.MAX_VALUE);

    public MonotonicTime plus(Duration duration) {
        return new MonotonicTime(millis + duration.toMillis());
    }

    public Duration since(MonotonicTime earlier) {
        return Duration.ofMillis(millis - earlier.millis);
    }

    public boolean hasCome(MonotonicTime now) {
        return millis <= now.millis;
    }

    public MonotonicTime orEarlier(MonotonicTime other) {
        return millis <= other.millis ? this : other;
    }

    public MonotonicTime orLater(MonotonicTime other) {
        return millis >= other.millis ? this : other;
    }

    @Override
    public int compareTo(MonotonicTime other) {
        return Long.compare(millis, other.millis);
    }
}
