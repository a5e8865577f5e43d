package dev.reeve.agent.routing;

import static java.util.function.Predicate.not;

import dev.reeve.manifest.spec.Device;
import dev.reeve.manifest.spec.Subnet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;

/**
 * The router's networks that devices may reach whatever the state of their routes.
 *
 * @param uplinks the interfaces that have, or once had, a default route
 * @param segments the private IPv4 subnets behind the other interfaces
 * @param prefixes the IPv6 prefixes that the other interfaces are on
 * @param outer the router's other directly connected IPv4 subnets, which may also have devices
 */
record LanAccess(List<String> uplinks, List<Segment> segments, List<String> prefixes, List<Segment> outer) {
    static final LanAccess NONE = new LanAccess(List.of(), List.of(), List.of(), List.of());

    private static final List<Subnet> PRIVATE = Stream.of("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16")
            .map(Subnet::parse)
            .toList();
    /** A VPN often replaces the default route with a few short prefixes. */
    private static final String DEFAULT = "default|.*/[0-7]";
    /** Other names are not safe in a rule, so such links are ignored. */
    private static final String LINK_NAME = "[\\w.@+-]{1,15}";

    record Segment(String link, Subnet subnet) {}

    /**
     * Updates this from a snapshot. {@code chosen} are the LAN interfaces from the settings, whose subnets need not be
     * private. If it is empty, they are detected.
     */
    LanAccess updatedFrom(HostRoutingSnapshot snapshot, List<String> chosen, RoutingNames names) {
        Set<String> newUplinks = new TreeSet<>(uplinks);
        snapshot.routes().stream()
                .filter(route -> route.target().matches(DEFAULT) && route.isUnicast())
                .flatMap(route -> route.links().stream())
                .filter(link -> link.matches(LINK_NAME) && !names.owns(link))
                .forEach(newUplinks::add);
        chosen.forEach(newUplinks::remove);
        Set<Segment> newSegments = new LinkedHashSet<>();
        Set<String> newPrefixes = new TreeSet<>();
        for (HostRoutingSnapshot.Route route : snapshot.routes()) {
            String link = route.links().size() == 1 ? route.links().getFirst() : "";
            boolean isDeclared = chosen.contains(link) || names.owns(link);
            if (leadsToSubnet(route)
                    && link.matches(LINK_NAME)
                    && (isDeclared || (chosen.isEmpty() && !newUplinks.contains(link) && !link.equals("lo")))) {
                String target = route.target();
                if (!target.contains(":") && (isDeclared || isPrivate(Subnet.parse(target)))) {
                    newSegments.add(new Segment(link, Subnet.parse(target)));
                } else if (target.contains(":") && !route.isViaRouter() && !target.startsWith("fe80:")) {
                    newPrefixes.add(target);
                }
            }
        }
        List<Segment> others =
                onLink(snapshot).filter(not(newSegments::contains)).toList();
        return new LanAccess(List.copyOf(newUplinks), List.copyOf(newSegments), List.copyOf(newPrefixes), others);
    }

    private static Stream<Segment> onLink(HostRoutingSnapshot snapshot) {
        return snapshot.routes().stream()
                .filter(route -> !route.ipv6() && leadsToSubnet(route) && !route.isViaRouter())
                .flatMap(route -> route.links().stream()
                        .filter(link -> link.matches(LINK_NAME))
                        .map(link -> new Segment(link, Subnet.parse(route.target()))))
                .distinct();
    }

    private static boolean leadsToSubnet(HostRoutingSnapshot.Route route) {
        return route.table().isEmpty() && route.isUnicast() && !route.target().matches(DEFAULT);
    }

    private static boolean isPrivate(Subnet subnet) {
        return PRIVATE.stream().anyMatch(range -> range.overlaps(subnet) && range.bits() <= subnet.bits());
    }

    /** Returns every subnet in which a device may be. */
    Stream<Segment> attached() {
        return Stream.concat(segments.stream(), outer.stream());
    }

    List<String> subnets() {
        return segments.stream()
                .map(segment -> new Device.Addresses(segment.subnet()).toString())
                .distinct()
                .toList();
    }
}
