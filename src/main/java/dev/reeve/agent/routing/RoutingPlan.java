package dev.reeve.agent.routing;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import dev.reeve.api.RouteState;
import dev.reeve.manifest.spec.Device;
import dev.reeve.manifest.spec.GatewaySpec;
import dev.reeve.manifest.spec.Subnet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** The desired kernel state: the effective routes, and which devices belong to each. */
record RoutingPlan(RoutingNames names, RoutingState state, List<EffectiveRoute> routes) {
    /** Returns this plan with every route blocked, as it is at boot before the agent runs. */
    RoutingPlan blocked() {
        return new RoutingPlan(
                names, state, routes.stream().map(EffectiveRoute::blocked).toList());
    }

    GatewaySpec.Helper helperOf(GatewayAllocation allocation) {
        return requireNonNull(state.gatewayOf(allocation).helper());
    }

    /** Returns the route of each device of one kind, keyed by the device as text. */
    Map<String, EffectiveRoute> devices(Predicate<Device> kind) {
        Map<String, EffectiveRoute> found = new TreeMap<>();
        routes.forEach(lane ->
                lane.spec().devices().stream().filter(kind).forEach(device -> found.put(device.toString(), lane)));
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
                .filter(lane -> lane.spec().devices().contains(new Device.Vlan()))
                .forEach(lane -> found.put(names.vlan(lane.allocation()), lane));
        return found;
    }

    /** Returns the route of each MAC address that was seen as a routed device. Of two routes, the stricter wins. */
    Map<String, EffectiveRoute> recognised() {
        DeviceMatcher<EffectiveRoute> named = new DeviceMatcher<>();
        routes.forEach(lane -> lane.spec().devices().forEach(device -> named.put(device, lane)));
        Map<String, EffectiveRoute> found = new TreeMap<>();
        state.sightings()
                .forEach((address, mac) -> named.find(mac, address)
                        .ifPresent(lane -> found.merge(
                                mac, lane, (one, other) -> one.state() == RouteState.DIRECT ? other : one)));
        return found;
    }

    /** Returns the subnets that may have a routed device whose MAC address is not known yet. */
    List<LanAccess.Segment> segmentsWithUnseenDevices() {
        List<Subnet> unseen = state.devices()
                .flatMap(device -> device instanceof Device.Addresses own
                                && !state.sightings().containsKey(own.toString())
                        ? Stream.of(own.subnet())
                        : Stream.empty())
                .toList();
        Set<String> links = state.lan()
                .attached()
                .filter(segment -> unseen.stream().anyMatch(segment.subnet()::overlaps))
                .map(LanAccess.Segment::link)
                .collect(toSet());
        return state.lan()
                .attached()
                .filter(segment -> links.contains(segment.link()))
                .toList();
    }
}
