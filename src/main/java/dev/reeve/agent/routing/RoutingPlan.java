package dev.reeve.agent.routing;

import static java.util.stream.Collectors.toSet;

import dev.reeve.api.RouteState;
import dev.reeve.manifest.spec.Device;
import dev.reeve.manifest.spec.Subnet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BinaryOperator;
import java.util.function.Predicate;

/** The desired kernel state: the effective routes, and which devices belong to each. */
record RoutingPlan(RoutingNames names, RoutingState state, List<EffectiveRoute> routes) {
    /** Returns this plan with every route blocked, as it is at boot before the agent runs. */
    RoutingPlan blocked() {
        return new RoutingPlan(
                names, state, routes.stream().map(EffectiveRoute::blocked).toList());
    }

    List<RouteState> states() {
        return routes.stream().map(EffectiveRoute::state).toList();
    }

    /** Returns the route of each device of one kind, keyed by the device as text. */
    private Map<String, EffectiveRoute> devices(Predicate<Device> kind) {
        Map<String, EffectiveRoute> found = new TreeMap<>();
        routes.forEach(route ->
                route.spec().devices().stream().filter(kind).forEach(device -> found.put(device.toString(), route)));
        return found;
    }

    Map<String, EffectiveRoute> macs() {
        return devices(Device.Mac.class::isInstance);
    }

    Map<String, EffectiveRoute> addresses(boolean single) {
        return devices(device -> device instanceof Device.Addresses own && own.isSingle() == single);
    }

    /** Returns the routes of whole VLANs, by interface. */
    Map<String, EffectiveRoute> vlans() {
        Map<String, EffectiveRoute> found = new TreeMap<>();
        routes.stream()
                .filter(route -> route.spec().devices().contains(new Device.Vlan()))
                .forEach(route -> found.put(names.vlan(route.allocation()), route));
        return found;
    }

    /** Returns the route of each MAC address that was seen as a routed device. Of two routes, the stricter wins. */
    Map<String, EffectiveRoute> recognised() {
        DeviceMatcher<EffectiveRoute> matcher = new DeviceMatcher<>();
        routes.forEach(route -> route.spec().devices().forEach(device -> matcher.put(device, route)));
        Map<String, EffectiveRoute> found = new TreeMap<>();
        BinaryOperator<EffectiveRoute> stricter = (one, other) -> one.state() == RouteState.DIRECT ? other : one;
        state.sightings()
                .forEach((address, mac) ->
                        matcher.find(mac, address).ifPresent(route -> found.merge(mac, route, stricter)));
        return found;
    }

    /** Returns the subnets that may have a routed device whose MAC address is not known yet. */
    List<LanAccess.Segment> segmentsWithUnseenDevices() {
        List<Subnet> unseen =
                state.unseenDevices().map(Device.Addresses::subnet).toList();
        LanAccess lan = state.lan();
        Set<String> links = lan.attached()
                .filter(segment -> unseen.stream().anyMatch(segment.subnet()::overlaps))
                .map(LanAccess.Segment::link)
                .collect(toSet());
        return lan.attached().filter(segment -> links.contains(segment.link())).toList();
    }
}
