package dev.reeve.agent.routing;

import static java.util.stream.Collectors.toSet;

import dev.reeve.api.RouteState;
import dev.reeve.host.nftables.NetworkNamespace;
import dev.reeve.host.tool.UserNamespace;
import java.io.IOException;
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
        return Stream.of(
                        routes.stream()
                                .filter(route -> !hasRoutes.contains(route))
                                .map(route -> "route replace " + route + LAST_RESORT),
                        rules.stream().filter(rule -> !hasRules.contains(rule)).map(rule -> "rule add " + words(rule)),
                        hasRules.stream()
                                .filter(rule -> !rules.contains(rule))
                                .map(rule -> "rule delete " + words(rule)),
                        hasRoutes.stream()
                                .filter(route -> !routes.contains(route))
                                .map(route -> "route delete " + route))
                .flatMap(commands -> commands)
                .toList();
    }

    void apply(UserNamespace userNamespace, HostRoutingSnapshot snapshot) throws IOException, InterruptedException {
        String family = ipv6 ? "-6" : "-4";
        List<String> present = userNamespace
                .asAgentUser("ip", "-Numeric", family, "rule", "show")
                .run()
                .lines()
                .map(line -> line.replaceAll(" \\[(detached|unresolved)]", "")
                        .replaceAll("\\s+", " ")
                        .strip())
                .toList();
        NetworkNamespace.ofHost(userNamespace).ipBatch(commands(present, snapshot.routes()), family, "-force");
    }

    private Set<String> routes() {
        Set<String> routes = new LinkedHashSet<>();
        if (!plan.routes().isEmpty()) {
            LanAccess lan = plan.state().lan();
            (ipv6 ? lan.prefixes() : lan.subnets())
                    .forEach(subnet -> routes.add(
                            "throw " + subnet + " table " + plan.names().blockingTable()));
            Stream.concat(Stream.of(plan.names().blockingTable()), gatewayTables())
                    .forEach(table -> routes.add("unreachable default table " + table));
        }
        return routes;
    }

    private Stream<Integer> gatewayTables() {
        return plan.state().slots().stream().filter(_ -> !ipv6).map(plan.names()::mark);
    }

    /** Returns the wanted rules, as {@code ip rule} prints them. */
    private Set<String> rules() {
        Set<String> rules = new LinkedHashSet<>();
        if (plan.routes().isEmpty()) {
            return rules;
        }
        rules.add(rule(Step.END, "from all nop"));
        rules.add(rule(Step.EXEMPT, "from all iif lo " + skip()));
        plan.state().slots().stream()
                .filter(_ -> !ipv6)
                .forEach(allocation -> rules.add(
                        rule(Step.EXEMPT, "from all iif " + plan.names().tunnel(allocation) + " " + skip())));
        gatewayTables()
                .forEach(table -> rules.add(
                        rule(Step.MARKED, "from all fwmark 0x" + Integer.toHexString(table) + " lookup " + table)));
        Map<String, EffectiveRoute> addresses = ipv6 ? new TreeMap<>() : plan.addresses(true);
        Map<String, EffectiveRoute> recognised = plan.recognised();
        Map<String, EffectiveRoute> macs = plan.macs();
        plan.state().sightings().forEach((address, mac) -> {
            EffectiveRoute lane = (ipv6 ? recognised : macs).get(mac);
            if (lane != null && KnownDevices.isIpv4(address) != ipv6) {
                addresses.put(address, lane);
            }
        });
        addresses.forEach((address, lane) -> rules.add(rule(Step.ADDRESS, "from " + address + " " + action(lane))));
        if (!ipv6) {
            plan.addresses(false)
                    .forEach((subnet, lane) -> rules.add(rule(Step.SUBNET, "from " + subnet + " " + action(lane))));
        }
        plan.vlans().forEach((link, lane) -> rules.add(rule(Step.VLAN, "from all iif " + link + " " + action(lane))));
        return rules;
    }

    private String action(EffectiveRoute lane) {
        return lane.state() == RouteState.DIRECT
                ? skip()
                : "lookup " + plan.names().blockingTable();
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

    private static String words(String rule) {
        return "priority " + rule.replaceFirst(":", "").replace(" proto ", " protocol ");
    }
}
