package dev.reeve.base.value;

import dev.reeve.base.error.InvalidValueException;
import java.math.BigInteger;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Collections;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Parses and formats durations in Compose syntax: {@code 1m30s}, {@code 1.5s}, {@code 250ms}. */
public final class Durations {
    private static final Duration LONGEST = Duration.ofDays(3650);
    private static final Pattern PART =
            Pattern.compile("(\\d{1,12}(?:\\.\\d{0,9})?|\\.\\d{1,9})(ns|us|µs|ms|s|m|h|d) ?");

    private Durations() {}

    public static Duration parse(String text) {
        String folded = Values.normalize(text);
        if (folded.equals("0")) {
            return Duration.ZERO;
        }
        BigInteger nanoseconds = BigInteger.ZERO;
        Matcher part = PART.matcher(folded);
        int end = 0;
        do {
            if (!part.region(end, folded.length()).lookingAt()) {
                String advice = folded.matches("\\d{1,9}")
                        ? "Did you mean '" + folded + "s'?"
                        : "Write it like 500ms, 10s or 1m30s.";
                throw new InvalidValueException(Values.quote(text) + " is not a duration. " + advice);
            }
            nanoseconds = nanoseconds.add(
                    Values.scaled(part.group(1), unit(part.group(2)).toNanos()));
            end = part.end();
        } while (end < folded.length());
        if (nanoseconds.compareTo(BigInteger.valueOf(LONGEST.toNanos())) > 0) {
            throw new InvalidValueException(Values.quote(text) + " is longer than the limit of ten years.");
        }
        return Duration.ofNanos(nanoseconds.longValue());
    }

    public static Duration parsePositive(String text) {
        Duration duration = parse(text);
        if (duration.toMillis() == 0) {
            throw new InvalidValueException(Values.quote(text) + " is too short: the minimum is 1ms.");
        }
        return duration;
    }

    /** Returns the next pause of an exponential backoff. */
    public static Duration nextBackoff(Duration pause, Duration limit) {
        return Collections.min(List.of(pause.multipliedBy(2), limit));
    }

    private static Duration unit(String name) {
        return switch (name) {
            case "ns" -> Duration.ofNanos(1);
            case "ms" -> Duration.ofMillis(1);
            case "s" -> Duration.ofSeconds(1);
            case "m" -> Duration.ofMinutes(1);
            case "h" -> Duration.ofHours(1);
            case "d" -> Duration.ofDays(1);
            default -> Duration.ofNanos(1000);
        };
    }

    /** Formats a duration to the millisecond, in a form that {@link #parse} accepts. */
    public static String format(Duration duration) {
        String text = part(duration.toHours(), "h")
                + part(duration.toMinutesPart(), "m")
                + part(duration.toSecondsPart(), "s")
                + part(duration.toMillisPart(), "ms");
        return text.isEmpty() ? "0s" : text;
    }

    /** Formats a duration for display: the two largest units, or tenths of a second below ten seconds. */
    public static String formatRounded(Duration duration) {
        if (duration.toDays() > 0) {
            return part(duration.toDays(), "d") + part(duration.toHoursPart(), "h");
        }
        if (duration.toSeconds() >= 10) {
            return format(duration.truncatedTo(duration.toHours() > 0 ? ChronoUnit.MINUTES : ChronoUnit.SECONDS));
        }
        long tenths = Math.max(0, Math.round(duration.toMillis() / 100.0));
        return tenths / 10 + (tenths % 10 == 0 ? "" : "." + tenths % 10) + "s";
    }

    private static String part(long count, String unit) {
        return count == 0 ? "" : count + unit;
    }
}
