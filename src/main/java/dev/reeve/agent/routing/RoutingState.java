package dev.reeve.agent.routing;

import dev.reeve.core.lifecycle.ServiceId;
import dev.reeve.manifest.spec.Device;
import dev.reeve.manifest.spec.GatewaySpec;
import dev.reeve.manifest.spec.RouteSpec;
import dev.reeve.manifest.spec.RoutingSpec;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * The router's stored state: the applied declarations, and the observations and commands since.
 *
 * @param serial the serial of the last {@link RouteDeclaration} that was applied
 * @param slots each gateway's allocation
 * @param notes each route's state, by {@code PROJECT/ROUTE}
 * @param lan the LAN as last seen, for use at the next boot
 * @param sightings the last known MAC address of each IP address
 */
record RoutingState(
        int version,
        long serial,
        Map<String, RoutingSpec> projects,
        List<GatewayAllocation> slots,
        Map<String, StoredRouteState> notes,
        LanAccess lan,
        Map<String, String> sightings) {
    static final int VERSION = 1;
    static final RoutingState EMPTY =
            new RoutingState(VERSION, 0, Map.of(), List.of(), Map.of(), LanAccess.NONE, Map.of());

    RoutingSpec routingOf(String project) {
        return projects.getOrDefault(project, RoutingSpec.NONE);
    }

    GatewaySpec gatewayOf(GatewayAllocation allocation) {
        return routingOf(allocation.project()).gateways().stream()
                .filter(gateway -> gateway.service().equals(allocation.service().name()))
                .findFirst()
                .orElseThrow();
    }

    Optional<GatewayAllocation> allocationOf(ServiceId service) {
        return slots.stream().filter(slot -> slot.service().equals(service)).findFirst();
    }

    StoredRouteState routeState(String key) {
        return notes.getOrDefault(key, StoredRouteState.NEW);
    }

    Stream<Device> devices() {
        return projects.values().stream()
                .flatMap(routing -> routing.routes().stream())
                .flatMap(route -> route.devices().stream());
    }

    /** Returns the routed addresses and subnets that have no known MAC address. */
    Stream<Device.Addresses> unseenDevices() {
        return devices()
                .flatMap(device -> device instanceof Device.Addresses own ? Stream.of(own) : Stream.empty())
                .filter(device -> !sightings.containsKey(device.toString()));
    }

    /** Replaces the routes and gateways of the declaration's project. */
    RoutingState with(RouteDeclaration declaration, Instant now) {
        String project = declaration.project();
        Map<String, RoutingSpec> declared = new TreeMap<>(projects);
        declared.remove(project);
        if (!declaration.routing().equals(RoutingSpec.NONE)) {
            declared.put(project, declaration.routing());
        }
        List<GatewayAllocation> allocated = new ArrayList<>(slots);
        allocated.removeIf(allocation -> allocation.project().equals(project));
        allocated.addAll(declaration.slots());
        allocated.sort(Comparator.comparingInt(GatewayAllocation::index));
        Map<String, StoredRouteState> kept = routeStatesFor(declaration, now);
        return new RoutingState(VERSION, declaration.serial(), declared, List.copyOf(allocated), kept, lan, sightings);
    }

    /** Carries the routes' states over. A hold now lasts until the next change of the new schedule. */
    private Map<String, StoredRouteState> routeStatesFor(RouteDeclaration declaration, Instant now) {
        Map<String, StoredRouteState> kept = new TreeMap<>(notes);
        kept.keySet().removeIf(key -> key.startsWith(declaration.project() + "/"));
        for (RouteSpec route : declaration.routing().routes()) {
            String key = EffectiveRoute.key(declaration.project(), route);
            StoredRouteState before = routeState(key);
            Optional<StoredRouteState> held = before.holdAt(now).map(hold -> before.withHold(hold.on(), route, now));
            kept.put(key, held.orElse(before));
        }
        return kept;
    }

    RoutingState with(Map<String, StoredRouteState> changed) {
        return new RoutingState(version, serial, projects, slots, changed, lan, sightings);
    }

    RoutingState with(LanAccess newLan, Map<String, String> newSightings) {
        return new RoutingState(version, serial, projects, slots, notes, newLan, newSightings);
    }
}
