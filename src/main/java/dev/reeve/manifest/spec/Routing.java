package dev.reeve.manifest.spec;

import java.util.List;

/** All of a project's gateways and routes, whichever of its services were asked for. */
public record Routing(List<Gateway> gateways, List<Route> routes) {
    public static final Routing NONE = new Routing(List.of(), List.of());

    public Gateway gatewayOf(Route route) {
        return gateways.stream()
                .filter(gateway -> gateway.service().equals(route.via()))
                .findFirst()
                .orElseThrow();
    }
}
