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

/** What the kernel is to be told: the lanes, and whose packets belong to each. */
record RoutingPlan(RoutingNames names, RoutingState state, List<EffectiveRoute> lanes) {
    /** As it is before any agent runs. */
    RoutingPlan blocked() {
        return new RoutingPlan(
                names, state, lanes.stream().map(EffectiveRoute::blocked).toList());
    }

    GatewaySpec.Helper helperOf(GatewayAllocation allocation) {
        return requireNonNull(state.gatewayOf(allocation).helper());
    }

    /** By their texts. */
    Map<String, EffectiveRoute> devices(Predicate<Device> kind) {
        Map<String, EffectiveRoute> found = new TreeMap<>();
        lanes.forEach(lane ->
                lane.route().devices().stream().filter(kind).forEach(device -> found.put(device.toString(), lane)));
        return found;
    }

    Map<String, EffectiveRoute> macs() {
        return devices(Device.Mac.class::isInstance);
    }

    Map<String, EffectiveRoute> addresses(boolean single) {
        return devices(device -> device instanceof Device.Addresses own && own.isSingle() == single);
    }

    /** By their interfaces. */
    Map<String, EffectiveRoute> vlans() {
        Map<String, EffectiveRoute> found = new TreeMap<>();
        lanes.stream()
                .filter(lane -> lane.route().devices().contains(new Device.Vlan()))
                .forEach(lane -> found.put(names.vlan(lane.allocation()), lane));
        return found;
    }

    /** By MAC address, the devices that have been seen with what a route names. With two routes, the stricter counts. */
    Map<String, EffectiveRoute> recognised() {
        DeviceMatcher<EffectiveRoute> named = new DeviceMatcher<>();
        lanes.forEach(lane -> lane.route().devices().forEach(device -> named.put(device, lane)));
        Map<String, EffectiveRoute> found = new TreeMap<>();
        state.sightings()
                .forEach((address, mac) -> named.find(mac, address)
                        .ifPresent(lane -> found.merge(
                                mac, lane, (one, other) -> one.state() == RouteState.DIRECT ? other : one)));
        return found;
    }

    /** The subnets on which a routed device may be that has not been recognised. */
    List<LanAccess.Segment> doubtful() {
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
