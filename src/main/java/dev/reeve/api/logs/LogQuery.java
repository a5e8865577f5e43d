package dev.reeve.api.logs;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.Durations;
import dev.reeve.base.value.Values;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.time.ZoneId;
import java.time.format.DateTimeParseException;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * Selects log lines.
 *
 * @param tail at most this many of each instance's past lines; {@link #ALL} for no limit
 * @param level the minimum level; null for every line
 */
public record LogQuery(long tail, Instant since, @Nullable LogLevel level, boolean follow) {
    public static final long ALL = Long.MAX_VALUE;
    public static final long DEFAULT_TAIL = 1000;

    /** A number, or {@code all}. */
    public static long parseTail(String text) {
        return Values.normalize(text).equals("all") ? ALL : Values.longInteger(text, 0, Integer.MAX_VALUE);
    }

    public static LogLevel parseLevel(String text) {
        return Values.keyword(Values.normalize(text).equals("warning") ? "warn" : text, LogLevel.class);
    }

    /** A duration before {@code now}, a date or time in ISO 8601, or seconds since the epoch. */
    public static Instant parseSince(String text, Instant now, ZoneId zone) {
        String time = text.strip().toUpperCase(Locale.ROOT).replace(' ', 'T');
        try {
            if (time.matches("\\d{9,11}(\\.\\d{1,9})?")) {
                return Instant.ofEpochMilli(
                        new BigDecimal(time).movePointRight(3).longValue());
            }
            if (time.matches("\\d{4}-\\d\\d-\\d\\d")) {
                return LocalDate.parse(time).atStartOfDay(zone).toInstant();
            }
            if (time.matches(".*T.*(Z|[+-].*)")) {
                return OffsetDateTime.parse(time).toInstant();
            }
            return time.contains("T")
                    ? LocalDateTime.parse(time).atZone(zone).toInstant()
                    : now.minus(Durations.parse(text));
        } catch (DateTimeParseException | InvalidValueException malformed) {
            throw new InvalidValueException(
                    Values.quote(text) + " is neither a duration like 10m nor a time like 2030-01-31T12:00:00Z.");
        }
    }
}
