package dev.reeve.routing;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import dev.reeve.manifest.spec.Device;
import dev.reeve.manifest.spec.Gateway;
import dev.reeve.manifest.spec.Subnet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** What the kernel is to be told: the lanes, and whose packets belong to each. */
record Blueprint(Naming naming, Book book, List<Lane> lanes) {
    /** As it is before any agent runs. */
    Blueprint blocked() {
        return new Blueprint(naming, book, lanes.stream().map(Lane::blocked).toList());
    }

    Gateway.Helper helperOf(Slot slot) {
        return requireNonNull(book.gatewayOf(slot).helper());
    }

    /** By their texts. */
    Map<String, Lane> devices(Predicate<Device> kind) {
        Map<String, Lane> found = new TreeMap<>();
        lanes.forEach(lane ->
                lane.route().devices().stream().filter(kind).forEach(device -> found.put(device.toString(), lane)));
        return found;
    }

    Map<String, Lane> macs() {
        return devices(Device.Mac.class::isInstance);
    }

    Map<String, Lane> addresses(boolean single) {
        return devices(device -> device instanceof Device.Addresses own && own.isSingle() == single);
    }

    /** By their interfaces. */
    Map<String, Lane> vlans() {
        Map<String, Lane> found = new TreeMap<>();
        lanes.stream()
                .filter(lane -> lane.route().devices().contains(new Device.Vlan()))
                .forEach(lane -> found.put(naming.vlan(lane.slot()), lane));
        return found;
    }

    /** By MAC address, the devices that have been seen with what a route names. With two routes, the stricter counts. */
    Map<String, Lane> recognised() {
        Directory<Lane> named = new Directory<>();
        lanes.forEach(lane -> lane.route().devices().forEach(device -> named.put(device, lane)));
        Map<String, Lane> found = new TreeMap<>();
        book.sightings()
                .forEach((address, mac) -> named.find(mac, address)
                        .ifPresent(lane -> found.merge(
                                mac, lane, (one, other) -> one.state() == RouteState.DIRECT ? other : one)));
        return found;
    }

    /** The subnets on which a routed device may be that has not been recognised. */
    List<Lan.Segment> doubtful() {
        List<Subnet> unseen = book.devices()
                .flatMap(device -> device instanceof Device.Addresses own
                                && !book.sightings().containsKey(own.toString())
                        ? Stream.of(own.subnet())
                        : Stream.empty())
                .toList();
        Set<String> links = book.lan()
                .attached()
                .filter(segment -> unseen.stream().anyMatch(segment.subnet()::overlaps))
                .map(Lan.Segment::link)
                .collect(toSet());
        return book.lan()
                .attached()
                .filter(segment -> links.contains(segment.link()))
                .toList();
    }
}
