package dev.reeve.agent.routing;

import dev.reeve.manifest.spec.RouteSpec;
import java.time.Instant;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What a route remembers.
 *
 * @param hold what {@code route pause} or {@code resume} has said; null to go by the schedule
 * @param told its state and reason, as of its latest event
 */
public record StoredRouteState(
        @Nullable Hold hold, boolean on, @Nullable Instant lastActivation, String told) {
    static final StoredRouteState NEW = new StoredRouteState(null, false, null, "");

    /** {@code until} is null for a route without a schedule. */
    record Hold(boolean on, @Nullable Instant until) {}

    /** Until its schedule's next change. */
    StoredRouteState holding(boolean wanted, RouteSpec route, Instant now) {
        ScheduleEvaluator.Reading reading = ScheduleEvaluator.read(route, now);
        return new StoredRouteState(
                reading.on() == wanted ? null : new Hold(wanted, reading.next()), on, lastActivation, told);
    }

    Optional<Hold> holdAt(Instant now) {
        return Optional.ofNullable(hold)
                .filter(held -> held.until() == null || held.until().isAfter(now));
    }
}
