package dev.reeve.agent.routing;

import dev.reeve.manifest.spec.Cron;
import dev.reeve.manifest.spec.RouteSpec;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.zone.ZoneOffsetTransition;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Evaluates a schedule, which is on while its latest {@code from} is later than its latest {@code until}. A time that
 * daylight saving skips occurs at the jump, and a repeated time occurs only the first time.
 */
record ScheduleEvaluator(RouteSpec.Schedule schedule, ZoneId zone) {
    /** Bounds the search past times that change nothing because both expressions match them. */
    private static final int MAX_IDLE_TIMES = 200;

    /** {@code since} is the latest {@code from}. {@code next} is null if the state never changes. */
    record Result(
            boolean on, @Nullable Instant since, @Nullable Instant next) {}

    static Result evaluate(RouteSpec route, Instant now) {
        RouteSpec.Schedule schedule = route.schedule();
        if (schedule == null) {
            return new Result(true, null, null);
        }
        ZoneId zone = schedule.timezone() == null ? ZoneId.systemDefault() : ZoneId.of(schedule.timezone());
        return new ScheduleEvaluator(schedule, zone).at(now);
    }

    Result at(Instant now) {
        boolean on = isOn(now);
        Optional<LocalDateTime> from = schedule.from().atOrBefore(latestLocalTime(now));
        Instant since = from.map(this::instant).orElse(null);
        Optional<Instant> next = Optional.of(now);
        for (int tried = 0; tried < MAX_IDLE_TIMES && next.isPresent(); tried++) {
            Cron change = on ? schedule.until() : schedule.from();
            next = change.after(latestLocalTime(next.get())).map(this::instant);
            if (next.isPresent() && isOn(next.get()) != on) {
                return new Result(on, since, next.get());
            }
        }
        return new Result(on, since, null);
    }

    private boolean isOn(Instant time) {
        LocalDateTime wall = latestLocalTime(time);
        LocalDateTime from = schedule.from().atOrBefore(wall).orElse(LocalDateTime.MIN);
        return from.isAfter(schedule.until().atOrBefore(wall).orElse(LocalDateTime.MIN));
    }

    /** Returns the latest local time that the clock has shown by that instant. */
    private LocalDateTime latestLocalTime(Instant time) {
        LocalDateTime wall = LocalDateTime.ofInstant(time, zone);
        ZoneOffsetTransition change = zone.getRules().getTransition(wall);
        return change != null && !time.isBefore(change.getInstant())
                ? change.getDateTimeBefore().minusSeconds(1)
                : wall;
    }

    private Instant instant(LocalDateTime wall) {
        ZoneOffsetTransition change = zone.getRules().getTransition(wall);
        return change != null && change.isGap()
                ? change.getInstant()
                : wall.atZone(zone).toInstant();
    }
}
