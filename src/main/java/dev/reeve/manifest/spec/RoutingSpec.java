package dev.reeve.manifest.spec;

import java.util.List;

/** All of a project's gateways and routes, regardless of which services are selected. */
public record RoutingSpec(List<GatewaySpec> gateways, List<RouteSpec> routes) {
    public static final RoutingSpec NONE = new RoutingSpec(List.of(), List.of());
}
