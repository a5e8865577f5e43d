package dev.reeve.agent.routing;

import dev.reeve.host.nftables.NftTableBuilder;
import dev.reeve.manifest.spec.Device;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import java.util.stream.Stream;

/** The rules that both routing tables share. The chain {@code sort} sends a device's packet to its route's chain. */
record ClassifierRules(RoutingPlan plan) {
    static final String DNS = "meta l4proto { tcp, udp } th dport 53";

    private static final String IPV6 = "meta nfproto ipv6 ";

    static String chainOf(EffectiveRoute lane) {
        return "route_" + lane.id();
    }

    /** Returns a match that expires at the route's next change, so that it closes on time even without an agent. */
    static String untilNextChange(EffectiveRoute lane) {
        return lane.until() == null ? "" : "meta time < " + lane.until().getEpochSecond() + " ";
    }

    /** {@code blocking} is the verdict for a blocked packet that is not for the LAN. */
    void addTo(NftTableBuilder table, String blocking) {
        LanAccess lan = plan.state().lan();
        Map<String, EffectiveRoute> recognised = plan.recognised();
        recognised.keySet().removeAll(plan.macs().keySet());
        table.collection("set", "lan4", "ipv4_addr; flags interval; auto-merge", lan.subnets());
        table.collection(
                "set",
                "lan6",
                "ipv6_addr; flags interval; auto-merge",
                Stream.concat(Stream.of("fe80::/10"), lan.prefixes().stream()).toList());
        table.collection("map", "macs", "ether_addr : verdict", verdicts(plan.macs(), ""));
        table.collection("map", "recognised", "ether_addr : verdict", verdicts(recognised, ""));
        table.collection("map", "addresses", "ipv4_addr : verdict", verdicts(plan.addresses(true), "_by_address"));
        table.collection(
                "map",
                "subnets",
                "ipv4_addr : verdict; flags interval",
                verdicts(plan.addresses(false), "_by_address"));
        table.chain(
                "near",
                List.of(
                        "ip daddr @lan4 accept",
                        "ip6 daddr @lan6 accept",
                        "fib daddr type { local, broadcast, multicast, anycast } accept"));
        // DNS is dropped even within the LAN, because the router's resolver would query through the uplink.
        table.chain("blocked", List.of(DNS + " drop", "jump near", blocking));

        List<String> sort = new ArrayList<>(
                List.of("ether saddr vmap @macs", "ip saddr vmap @addresses", "ip saddr vmap @subnets"));
        for (EffectiveRoute lane : plan.routes()) {
            if (lane.spec().devices().stream().anyMatch(Device.Addresses.class::isInstance)) {
                String senders = "senders_" + lane.id();
                table.dynamicSet(senders, "ether_addr");
                table.chain(
                        chainOf(lane) + "_by_address",
                        List.of("meta iiftype ether update @" + senders + " { ether saddr }", "goto " + chainOf(lane)));
                sort.add(IPV6 + "ether saddr @" + senders + " goto " + chainOf(lane));
            }
        }
        sort.add(IPV6 + "ether saddr vmap @recognised");
        plan.vlans().forEach((link, lane) -> sort.add("iifname " + quoted(link) + " goto " + chainOf(lane)));
        sort.addAll(unknownSenderRules(table));
        table.chain("sort", sort);
    }

    /**
     * An IPv6 packet does not reveal its sender's IPv4 address. On a link where that may be a routed address, an
     * unknown sender's IPv6 is blocked until it has used an IPv4 address that is not routed.
     */
    private List<String> unknownSenderRules(NftTableBuilder table) {
        List<LanAccess.Segment> doubtful = plan.segmentsWithUnseenDevices();
        if (doubtful.isEmpty()) {
            return List.of();
        }
        table.dynamicSet("cleared", "ether_addr");
        table.collection(
                "set",
                "known",
                "ether_addr",
                new TreeSet<>(plan.state().sightings().values()));
        return Stream.concat(
                        doubtful.stream()
                                .map(segment -> "iifname " + quoted(segment.link()) + " ip saddr " + segment.subnet()
                                        + " meta iiftype ether update @cleared { ether saddr }"),
                        doubtful.stream()
                                .map(segment -> "iifname " + quoted(segment.link()) + " " + IPV6
                                        + "ether saddr != @known ether saddr != @cleared goto blocked")
                                .distinct())
                .toList();
    }

    private static List<String> verdicts(Map<String, EffectiveRoute> lanes, String suffix) {
        IdentityHashMap<EffectiveRoute, String> chains = new IdentityHashMap<>();
        return lanes.entrySet().stream()
                .map(entry -> entry.getKey() + " : goto "
                        + chains.computeIfAbsent(entry.getValue(), ClassifierRules::chainOf) + suffix)
                .toList();
    }

    static String quoted(String link) {
        return "\"" + link + "\"";
    }
}
