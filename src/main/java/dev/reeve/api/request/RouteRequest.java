package dev.reeve.api.request;

import dev.reeve.api.RouteInfo;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Requests about one machine's routes. */
public sealed interface RouteRequest<R> extends Request<R> {
    /** A fleet returns an empty list. */
    @Operation(right = Right.READ)
    record ListRoutes() implements RouteRequest<List<RouteInfo>> {}

    /** Switches a route on or off until its schedule next changes. A null project means the one that has the route. */
    @Operation(right = Right.ADMINISTER)
    record SwitchRoute(@Nullable String project, String name, boolean on) implements RouteRequest<RouteInfo> {}
}
