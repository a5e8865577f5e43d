package dev.reeve.agent.routing;

import dev.reeve.manifest.spec.RouteSpec;
import java.time.Instant;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The stored state of one route.
 *
 * @param hold the override from {@code route pause} or {@code resume}; null to follow the schedule
 * @param told its state and reason, as reported in its latest event
 */
record StoredRouteState(
        @Nullable Hold hold, boolean on, @Nullable Instant lastActivation, String told) {
    static final StoredRouteState NEW = new StoredRouteState(null, false, null, "");

    /** {@code until} is null for a route without a schedule. */
    record Hold(boolean on, @Nullable Instant until) {}

    /** Overrides the schedule until its next change. */
    StoredRouteState withHold(boolean wanted, RouteSpec route, Instant now) {
        ScheduleEvaluator.Result schedule = ScheduleEvaluator.evaluate(route, now);
        return new StoredRouteState(
                schedule.on() == wanted ? null : new Hold(wanted, schedule.next()), on, lastActivation, told);
    }

    Optional<Hold> holdAt(Instant now) {
        return Optional.ofNullable(hold)
                .filter(held -> held.until() == null || held.until().isAfter(now));
    }
}
