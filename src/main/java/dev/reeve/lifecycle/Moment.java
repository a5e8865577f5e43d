package dev.reeve.lifecycle;

import java.time.Duration;

/** A reading of the monotonic clock, which all processes share until the machine reboots. */
public record Moment(long millis) implements Comparable<Moment> {
    public static final Moment NEVER = new Moment(Long.MAX_VALUE);

    public Moment plus(Duration duration) {
        return new Moment(millis + duration.toMillis());
    }

    public Duration since(Moment earlier) {
        return Duration.ofMillis(millis - earlier.millis);
    }

    public boolean hasCome(Moment now) {
        return millis <= now.millis;
    }

    public Moment orEarlier(Moment other) {
        return millis <= other.millis ? this : other;
    }

    public Moment orLater(Moment other) {
        return millis >= other.millis ? this : other;
    }

    @Override
    public int compareTo(Moment other) {
        return Long.compare(millis, other.millis);
    }
}
