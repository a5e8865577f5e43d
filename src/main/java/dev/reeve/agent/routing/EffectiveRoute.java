package dev.reeve.agent.routing;

import dev.reeve.api.RouteState;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.value.Sha256;
import dev.reeve.base.value.Spelling;
import dev.reeve.base.value.Values;
import dev.reeve.core.lifecycle.ServiceId;
import dev.reeve.manifest.spec.RouteSpec;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A route's wanted state at one moment. The kernel blocks it after {@code until}, its next scheduled change. */
record EffectiveRoute(
        RouteSpec spec,
        GatewayAllocation allocation,
        StoredRouteState stored,
        RouteState state,
        String reason,
        @Nullable Instant until) {
    /** Evaluates all routes. {@code failures} returns why a gateway is unusable, or empty if it works. */
    static List<EffectiveRoute> of(
            RoutingState state, Function<GatewayAllocation, Optional<String>> failures, Instant now) {
        List<EffectiveRoute> routes = new ArrayList<>();
        state.projects().forEach((project, routing) -> {
            for (RouteSpec spec : routing.routes()) {
                GatewayAllocation allocation =
                        state.allocationOf(new ServiceId(project, spec.via())).orElseThrow();
                routes.add(of(spec, allocation, state.routeState(key(project, spec)), failures.apply(allocation), now));
            }
        });
        return routes;
    }

    static EffectiveRoute of(
            RouteSpec route,
            GatewayAllocation allocation,
            StoredRouteState before,
            Optional<String> failure,
            Instant now) {
        StoredRouteState.Hold hold = before.holdAt(now).orElse(null);
        // When a hold ends, the schedule agrees with it.
        ScheduleEvaluator.Result schedule =
                ScheduleEvaluator.evaluate(route, hold == null || hold.until() == null ? now : hold.until());
        boolean on = hold == null ? schedule.on() : hold.on();
        RouteSpec.Fallback fallback = on ? route.onFailure() : route.whenOff();
        RouteState state = on && failure.isEmpty()
                ? RouteState.ROUTED
                : fallback == RouteSpec.Fallback.DIRECT ? RouteState.DIRECT : RouteState.BLOCKED;
        String reason =
                on ? failure.orElse(hold == null ? "" : "resumed") : hold == null ? "off by its schedule" : "paused";
        Instant since = hold == null ? schedule.since() : null;
        Instant last = before.lastActivation();
        if (on && since != null && !before.told().isEmpty() && (last == null || since.isAfter(last))) {
            last = since;
        } else if (on && !before.on()) {
            last = now.truncatedTo(ChronoUnit.SECONDS);
        }
        String effect = state == RouteState.DIRECT ? "goes direct" : "is blocked";
        String summary = (state == RouteState.ROUTED ? "goes through " + route.via() : effect)
                + (reason.isEmpty() ? "" : ": " + reason);
        return new EffectiveRoute(
                route, allocation, new StoredRouteState(hold, on, last, summary), state, reason, schedule.next());
    }

    /** Finds a route, in any project if {@code project} is null. Throws {@link RefusedException} unless one matches. */
    static EffectiveRoute find(List<EffectiveRoute> routes, @Nullable String project, String name) {
        List<EffectiveRoute> found = routes.stream()
                .filter(route -> route.spec().name().equals(name)
                        && (project == null || route.project().equals(project)))
                .toList();
        if (found.size() > 1) {
            String keys = Values.listAbbreviated(
                    found.stream().map(EffectiveRoute::key).toList());
            throw new RefusedException(
                    ErrorCode.CONFLICT, "Several projects have a route with that name. Name one of " + keys + ".");
        }
        if (found.isEmpty()) {
            List<String> names =
                    routes.stream().map(route -> route.spec().name()).toList();
            String hint = project != null ? "" : Spelling.hint(name, names);
            throw new RefusedException(
                    ErrorCode.NOT_FOUND,
                    "There is no route " + Values.quote(project == null ? name : project + "/" + name) + "."
                            + (hint.isEmpty() ? " See `reeve route ls`." : hint));
        }
        return found.getFirst();
    }

    static String key(String project, RouteSpec route) {
        return project + "/" + route.name();
    }

    String project() {
        return allocation.service().project();
    }

    String key() {
        return key(project(), spec);
    }

    /** Returns its identifier in rules, which must not contain user text. */
    String id() {
        return Sha256.of(key()).substring(0, 12);
    }

    EffectiveRoute blocked() {
        return new EffectiveRoute(spec, allocation, stored, RouteState.BLOCKED, reason, null);
    }
}
