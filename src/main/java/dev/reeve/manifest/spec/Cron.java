package dev.reeve.manifest.spec;

import com.cronutils.model.CronType;
import com.cronutils.model.definition.CronDefinitionBuilder;
import com.cronutils.model.time.ExecutionTime;
import com.cronutils.parser.CronParser;
import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonValue;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.Values;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.util.Optional;

/** Five fields, as in a crontab. It matches wall-clock time, and has no time zone. */
public record Cron(@JsonValue String text) {
    private static final int FIELDS = 5;
    private static final LocalDateTime ANY_TIME = LocalDateTime.of(2024, 1, 1, 0, 0);

    @JsonCreator(mode = JsonCreator.Mode.DELEGATING)
    public Cron {}

    public static Cron parse(String text) {
        Cron cron = new Cron(text.strip().replaceAll("\\s+", " "));
        String advice = " Write minute, hour, day, month and weekday, like '30 20 * * MON-FRI'.";
        boolean valid = cron.text.split(" ", -1).length == FIELDS && cron.text.matches("[A-Za-z\\d*,/ -]{1,400}");
        Values.require(valid, text, "is not a cron expression." + advice);
        Optional<LocalDateTime> first;
        try {
            first = cron.after(ANY_TIME);
        } catch (RuntimeException malformed) {
            throw new InvalidValueException(Values.quote(text) + " is not a cron expression ("
                    + String.valueOf(malformed.getMessage()).replaceFirst("^Failed to parse[^.]*\\. ", "") + ")."
                    + advice);
        }
        Values.require(first.isPresent(), text, "names a day that never comes.");
        return cron;
    }

    public Optional<LocalDateTime> after(LocalDateTime time) {
        return times().nextExecution(withinMinute(time)).map(ZonedDateTime::toLocalDateTime);
    }

    public Optional<LocalDateTime> atOrBefore(LocalDateTime time) {
        return times().lastExecution(withinMinute(time)).map(ZonedDateTime::toLocalDateTime);
    }

    private static ZonedDateTime withinMinute(LocalDateTime time) {
        return time.withNano(0).withSecond(30).atZone(ZoneOffset.UTC);
    }

    private ExecutionTime times() {
        return ExecutionTime.forCron(
                new CronParser(CronDefinitionBuilder.instanceDefinitionFor(CronType.UNIX)).parse(text));
    }
}
