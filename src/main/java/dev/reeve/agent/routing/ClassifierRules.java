package dev.reeve.agent.routing;

import dev.reeve.manifest.spec.Device;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import java.util.stream.Stream;

/** The rules that both tables have. The chain {@code sort} hands a routed device's packet to its lane's chain. */
record ClassifierRules(RoutingPlan plan) {
    static final String NAMES = "meta l4proto { tcp, udp } th dport 53";

    private static final String SIX = "meta nfproto ipv6 ";

    static String chainOf(EffectiveRoute lane) {
        return "route_" + lane.id();
    }

    /** So that a lane closes on time though no agent runs. */
    static String inTime(EffectiveRoute lane) {
        return lane.until() == null ? "" : "meta time < " + lane.until().getEpochSecond() + " ";
    }

    /** {@code blocking} is what to do with a packet that may not pass and is not for the LAN. */
    void addTo(NftTableBuilder table, String blocking) {
        LanAccess lan = plan.state().lan();
        Map<String, EffectiveRoute> recognised = plan.recognised();
        recognised.keySet().removeAll(plan.macs().keySet());
        table.list("set", "lan4", "ipv4_addr; flags interval; auto-merge", lan.subnets());
        table.list(
                "set",
                "lan6",
                "ipv6_addr; flags interval; auto-merge",
                Stream.concat(Stream.of("fe80::/10"), lan.prefixes().stream()).toList());
        table.list("map", "macs", "ether_addr : verdict", verdicts(plan.macs(), ""));
        table.list("map", "recognised", "ether_addr : verdict", verdicts(recognised, ""));
        table.list("map", "addresses", "ipv4_addr : verdict", verdicts(plan.addresses(true), "_by_address"));
        table.list(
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
        // The router's own resolver would ask by the uplink.
        table.chain("blocked", List.of(NAMES + " drop", "jump near", blocking));

        List<String> sort = new ArrayList<>(
                List.of("ether saddr vmap @macs", "ip saddr vmap @addresses", "ip saddr vmap @subnets"));
        for (EffectiveRoute lane : plan.lanes()) {
            if (lane.route().devices().stream().anyMatch(Device.Addresses.class::isInstance)) {
                String senders = "senders_" + lane.id();
                table.learning(senders, "ether_addr");
                table.chain(
                        chainOf(lane) + "_by_address",
                        List.of("meta iiftype ether update @" + senders + " { ether saddr }", "goto " + chainOf(lane)));
                sort.add(SIX + "ether saddr @" + senders + " goto " + chainOf(lane));
            }
        }
        sort.add(SIX + "ether saddr vmap @recognised");
        plan.vlans().forEach((link, lane) -> sort.add("iifname " + quoted(link) + " goto " + chainOf(lane)));
        sort.addAll(strangers(table));
        table.chain("sort", sort);
    }

    /** An IPv6 packet does not say which IPv4 address its sender has. Where that may be a routed one, it must show another first. */
    private List<String> strangers(NftTableBuilder table) {
        List<LanAccess.Segment> doubtful = plan.doubtful();
        if (doubtful.isEmpty()) {
            return List.of();
        }
        table.learning("cleared", "ether_addr");
        table.list(
                "set",
                "known",
                "ether_addr",
                new TreeSet<>(plan.state().sightings().values()));
        return Stream.concat(
                        doubtful.stream()
                                .map(segment -> "iifname " + quoted(segment.link()) + " ip saddr " + segment.subnet()
                                        + " meta iiftype ether update @cleared { ether saddr }"),
                        doubtful.stream()
                                .map(segment -> "iifname " + quoted(segment.link()) + " " + SIX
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
