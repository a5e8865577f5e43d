package dev.reeve.agent.routing;

import static java.util.stream.Collectors.toSet;

import dev.reeve.api.RouteState;
import dev.reeve.host.nftables.NetworkNamespace;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * The routing rules and tables of one address family. They send marked packets to their gateways, and make a routed
 * device's unmarked packets unreachable. They therefore block even without nftables.
 */
record PolicyRouting(RoutingPlan plan, boolean ipv6) {
    /** A high metric, so that a tunnel's route takes precedence. */
    private static final String LAST_RESORT = " metric 9999";

    private enum Step {
        EXEMPT,
        MARKED,
        ADDRESS,
        SUBNET,
        VLAN,
        END
    }

    /** Returns the {@code ip -batch} commands that reconcile the host. Additions come before deletions. */
    List<String> commands(List<String> presentRules, List<HostRoutingSnapshot.Route> presentRoutes) {
        RoutingNames names = plan.names();
        Set<String> rules = rules();
        Set<String> routes = routes();
        Set<String> hasRules = presentRules.stream().filter(names::ownsRule).collect(toSet());
        Set<String> hasRoutes = presentRoutes.stream()
                .filter(route -> route.ipv6() == ipv6 && !route.isUnicast() && names.ownsTable(route.table()))
                .map(route -> route.type() + " " + route.target() + " table " + route.table())
                .collect(toSet());
        List<String> commands = new ArrayList<>();
        without(routes, hasRoutes).forEach(route -> commands.add("route replace " + route + LAST_RESORT));
        without(rules, hasRules).forEach(rule -> commands.add("rule add " + arguments(rule)));
        without(hasRules, rules).forEach(rule -> commands.add("rule delete " + arguments(rule)));
        without(hasRoutes, routes).forEach(route -> commands.add("route delete " + route));
        return commands;
    }

    private static Stream<String> without(Set<String> all, Set<String> others) {
        return all.stream().filter(each -> !others.contains(each));
    }

    void apply(NetworkNamespace host, HostRoutingSnapshot snapshot) throws IOException, InterruptedException {
        String family = ipv6 ? "-6" : "-4";
        String listing = host.tool("ip", "-Numeric", family, "rule", "show").run();
        List<String> present = listing.replaceAll(" \\[(detached|unresolved)]", "")
                .lines()
                .map(line -> line.replaceAll("\\s+", " ").strip())
                .toList();
        host.ipBatch(commands(present, snapshot.routes()), family, "-force");
    }

    private Set<String> routes() {
        Set<String> routes = new LinkedHashSet<>();
        if (!plan.routes().isEmpty()) {
            LanAccess lan = plan.state().lan();
            RoutingNames names = plan.names();
            List<String> subnets = ipv6 ? lan.prefixes() : lan.subnets();
            subnets.forEach(subnet -> routes.add("throw " + subnet + " table " + names.blockingTable()));
            routes.add("unreachable default table " + names.blockingTable());
            gateways().forEach(gateway -> routes.add("unreachable default table " + names.mark(gateway)));
        }
        return routes;
    }

    /** Gateways carry only IPv4. */
    private List<GatewayAllocation> gateways() {
        return ipv6 ? List.of() : plan.state().slots();
    }

    /** Returns the wanted rules, as {@code ip rule} prints them. */
    private Set<String> rules() {
        Set<String> rules = new LinkedHashSet<>();
        if (plan.routes().isEmpty()) {
            return rules;
        }
        rules.add(rule(Step.END, "from all nop"));
        rules.add(rule(Step.EXEMPT, "from all iif lo " + skip()));
        for (GatewayAllocation gateway : gateways()) {
            rules.add(rule(Step.EXEMPT, "from all iif " + plan.names().tunnel(gateway) + " " + skip()));
        }
        for (GatewayAllocation gateway : gateways()) {
            int mark = plan.names().mark(gateway);
            rules.add(rule(Step.MARKED, "from all fwmark 0x" + Integer.toHexString(mark) + " lookup " + mark));
        }
        Map<String, EffectiveRoute> addresses = ipv6 ? new TreeMap<>() : plan.addresses(true);
        Map<String, EffectiveRoute> macs = ipv6 ? plan.recognised() : plan.macs();
        plan.state().sightings().forEach((address, mac) -> {
            EffectiveRoute route = macs.get(mac);
            if (route != null && KnownDevices.isIpv4(address) != ipv6) {
                addresses.put(address, route);
            }
        });
        addresses.forEach((address, route) -> rules.add(rule(Step.ADDRESS, "from " + address + " " + action(route))));
        if (!ipv6) {
            plan.addresses(false)
                    .forEach((subnet, route) -> rules.add(rule(Step.SUBNET, "from " + subnet + " " + action(route))));
        }
        plan.vlans().forEach((link, route) -> rules.add(rule(Step.VLAN, "from all iif " + link + " " + action(route))));
        return rules;
    }

    private String action(EffectiveRoute route) {
        int blocking = plan.names().blockingTable();
        return route.state() == RouteState.DIRECT ? skip() : "lookup " + blocking;
    }

    private String skip() {
        return "goto " + priority(Step.END);
    }

    private String rule(Step step, String text) {
        return priority(step) + ": " + text + " proto " + plan.names().protocol();
    }

    @SuppressWarnings("EnumOrdinal") // the order is the priority
    private int priority(Step step) {
        return plan.names().priority(step.ordinal());
    }

    private static String arguments(String rule) {
        return "priority " + rule.replaceFirst(":", "").replace(" proto ", " protocol ");
    }
}
