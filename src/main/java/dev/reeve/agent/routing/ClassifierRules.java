package dev.reeve.agent.routing;

import static dev.reeve.host.nftables.NftTableBuilder.quoted;

import dev.reeve.api.RouteState;
import dev.reeve.host.nftables.NftTableBuilder;
import dev.reeve.manifest.spec.Device;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;

/** The rules that both routing tables share. The chain {@code sort} sends a device's packet to its route's chain. */
record ClassifierRules(RoutingPlan plan) {
    static final String DNS = "meta l4proto { tcp, udp } th dport 53";

    private static final String IPV6 = "meta nfproto ipv6 ";

    static String chainOf(EffectiveRoute route) {
        return "route_" + route.id();
    }

    /** Returns a match that expires at the route's next change, so that it closes on time even without an agent. */
    static String untilNextChange(EffectiveRoute route) {
        return route.until() == null ? "" : "meta time < " + route.until().getEpochSecond() + " ";
    }

    /** Returns the rules of a route that does not go through its gateway. */
    static List<String> directOrBlocked(EffectiveRoute route) {
        return route.state() == RouteState.DIRECT
                ? List.of(untilNextChange(route) + "accept", "goto blocked")
                : List.of("goto blocked");
    }

    /** {@code blocking} is the verdict for a blocked packet that is not for the LAN. */
    void addTo(NftTableBuilder table, String blocking) {
        LanAccess lan = plan.state().lan();
        Map<String, EffectiveRoute> recognised = plan.recognised();
        recognised.keySet().removeAll(plan.macs().keySet());
        table.collection("set", "lan4", "ipv4_addr; flags interval; auto-merge", lan.subnets());
        List<String> lan6 =
                Stream.concat(Stream.of("fe80::/10"), lan.prefixes().stream()).toList();
        table.collection("set", "lan6", "ipv6_addr; flags interval; auto-merge", lan6);
        table.collection("map", "macs", "ether_addr : verdict", verdicts(plan.macs(), ""));
        table.collection("map", "recognised", "ether_addr : verdict", verdicts(recognised, ""));
        table.collection("map", "addresses", "ipv4_addr : verdict", verdicts(plan.addresses(true), "_by_address"));
        List<String> subnets = verdicts(plan.addresses(false), "_by_address");
        table.collection("map", "subnets", "ipv4_addr : verdict; flags interval", subnets);
        String toRouter = "fib daddr type { local, broadcast, multicast, anycast } accept";
        table.chain("near", List.of("ip daddr @lan4 accept", "ip6 daddr @lan6 accept", toRouter));
        // DNS is dropped even within the LAN, because the router's resolver would query through the uplink.
        table.chain("blocked", List.of(DNS + " drop", "jump near", blocking));

        List<String> sort = new ArrayList<>(
                List.of("ether saddr vmap @macs", "ip saddr vmap @addresses", "ip saddr vmap @subnets"));
        for (EffectiveRoute route : plan.routes()) {
            if (route.spec().devices().stream().anyMatch(Device.Addresses.class::isInstance)) {
                String senders = "senders_" + route.id();
                table.dynamicSet(senders, "ether_addr");
                String remember = "meta iiftype ether update @" + senders + " { ether saddr }";
                table.chain(chainOf(route) + "_by_address", List.of(remember, "goto " + chainOf(route)));
                sort.add(IPV6 + "ether saddr @" + senders + " goto " + chainOf(route));
            }
        }
        sort.add(IPV6 + "ether saddr vmap @recognised");
        plan.vlans().forEach((link, route) -> sort.add("iifname " + quoted(link) + " goto " + chainOf(route)));
        sort.addAll(unknownSenderRules(table));
        table.chain("sort", sort);
    }

    /**
     * An IPv6 packet does not reveal its sender's IPv4 address. On a link where that may be a routed address, an
     * unknown sender's IPv6 is blocked until it has used an IPv4 address that is not routed.
     */
    private List<String> unknownSenderRules(NftTableBuilder table) {
        List<LanAccess.Segment> segments = plan.segmentsWithUnseenDevices();
        if (segments.isEmpty()) {
            return List.of();
        }
        table.dynamicSet("cleared", "ether_addr");
        Set<String> known = new TreeSet<>(plan.state().sightings().values());
        table.collection("set", "known", "ether_addr", known);
        Stream<String> clearing = segments.stream()
                .map(segment -> "iifname " + quoted(segment.link()) + " ip saddr " + segment.subnet()
                        + " meta iiftype ether update @cleared { ether saddr }");
        Stream<String> blocking = segments.stream()
                .map(segment -> "iifname " + quoted(segment.link()) + " " + IPV6
                        + "ether saddr != @known ether saddr != @cleared goto blocked");
        return Stream.concat(clearing, blocking.distinct()).toList();
    }

    private static List<String> verdicts(Map<String, EffectiveRoute> routes, String suffix) {
        IdentityHashMap<EffectiveRoute, String> chains = new IdentityHashMap<>();
        return routes.entrySet().stream()
                .map(entry -> entry.getKey() + " : goto "
                        + chains.computeIfAbsent(entry.getValue(), ClassifierRules::chainOf) + suffix)
                .toList();
    }
}
