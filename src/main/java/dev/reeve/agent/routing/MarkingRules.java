package dev.reeve.agent.routing;

import static dev.reeve.host.nftables.NftTableBuilder.quoted;

import dev.reeve.api.RouteState;
import dev.reeve.host.nftables.NftTableBuilder;
import dev.reeve.manifest.spec.GatewaySpec;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** The nftables rules that mark each routed packet for its gateway, or reject it. */
record MarkingRules(RoutingPlan plan) {
    static String sent(EffectiveRoute route) {
        return "sent_" + route.id();
    }

    static String received(EffectiveRoute route) {
        return "received_" + route.id();
    }

    List<String> counters() {
        return plan.routes().stream()
                .flatMap(route -> Stream.of(sent(route), received(route)))
                .toList();
    }

    /** Returns the table's body without its counters. */
    String body() {
        NftTableBuilder table = new NftTableBuilder();
        new ClassifierRules(plan).addTo(table, "reject with icmpx type no-route");
        List<String> back = new ArrayList<>();
        for (EffectiveRoute route : plan.routes()) {
            List<String> rules = ClassifierRules.directOrBlocked(route);
            if (route.state() == RouteState.ROUTED) {
                String jump = "meta nfproto ipv4 meta l4proto { tcp, udp } jump " + addGatewayChain(table, route);
                rules = List.of(ClassifierRules.untilNextChange(route) + jump, "goto blocked");
                back.add("ip daddr @users_" + route.id() + " counter name " + received(route) + " accept");
            }
            table.chain(ClassifierRules.chainOf(route), rules);
        }
        table.chain("back", back);
        addBaseChains(table);
        return table.toString();
    }

    /**
     * Adds the chain that sends a route's packets to its gateway, and returns its name. A separate conntrack zone keeps
     * an existing connection from continuing on its old path.
     */
    private String addGatewayChain(NftTableBuilder table, EffectiveRoute route) {
        boolean tunnelled = plan.state().gatewayOf(route.allocation()).helper() == GatewaySpec.Helper.HEV_SOCKS5_TUNNEL;
        int mark = plan.names().mark(route.allocation());
        List<String> rules = new ArrayList<>(List.of("th dport != 53 jump near"));
        if (!tunnelled) {
            rules.add("udp dport != 53 return");
        }
        rules.add("update @users_" + route.id() + " { ip saddr }");
        rules.add("counter name " + sent(route) + " meta mark set " + mark);
        if (tunnelled) {
            rules.add("th dport != 53 notrack accept");
        }
        rules.add("ct original zone set " + plan.names().zone(route.allocation()) + " accept");
        table.dynamicSet("users_" + route.id(), "ipv4_addr");
        table.chain("carry_" + route.id(), rules);
        return "carry_" + route.id();
    }

    private void addBaseChains(NftTableBuilder table) {
        RoutingNames names = plan.names();
        List<String> arriving = new ArrayList<>(List.of("iif lo accept"));
        List<String> diverting = new ArrayList<>();
        List<String> across = new ArrayList<>();
        List<String> toHost = new ArrayList<>();
        List<String> fromHost = new ArrayList<>();
        for (GatewayAllocation allocation : plan.state().slots()) {
            String link = quoted(names.tunnel(allocation));
            String marked = "meta mark " + names.mark(allocation);
            String address = names.address(allocation);
            // With the mark, the kernel's reverse path check finds the tunnel.
            arriving.add("iifname " + link + " notrack meta mark set " + names.mark(allocation) + " goto back");
            // Match on the zone, since other tools overwrite marks.
            String zoned = "ct original zone " + names.zone(allocation);
            diverting.add(
                    zoned + " " + ClassifierRules.DNS + " dnat ip to " + address + ":" + RoutingNames.DNS_RELAY_PORT);
            diverting.add(zoned + " meta l4proto tcp dnat ip to " + address + ":" + RoutingNames.REDSOCKS_PORT);
            across.add(marked + " iifname != " + link + " oifname != " + link + " drop");
            toHost.add("ip daddr " + address + " iif != lo ct status & dnat == 0 drop");
            fromHost.add("ip saddr " + address + " goto back");
        }
        arriving.add("jump sort");
        table.baseChain("arriving", "filter hook prerouting priority -290", arriving);
        table.baseChain("diverting", "nat hook prerouting priority -110", diverting);
        table.baseChain("across", "filter hook forward priority -10", across);
        table.baseChain("to_host", "filter hook input priority -10", toHost);
        table.baseChain("from_host", "filter hook output priority -10", fromHost);
    }

    /** Returns one transaction that replaces the table. {@code counts} are the initial bytes, by counter name. */
    String script(Map<String, Long> counts) {
        NftTableBuilder counters = new NftTableBuilder();
        for (String name : counters()) {
            counters.add("counter " + name + " { packets 0 bytes " + counts.getOrDefault(name, 0L) + "; }");
        }
        return NftTableBuilder.replacement(
                "inet", plan.names().table(), plan.routes().isEmpty() ? "" : counters + body());
    }
}
