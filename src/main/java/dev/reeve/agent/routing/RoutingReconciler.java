package dev.reeve.agent.routing;

import static java.util.Objects.requireNonNull;

import dev.reeve.api.RouteInfo;
import dev.reeve.base.concurrent.BackgroundTasks;
import dev.reeve.host.firewall.AllowedTraffic;
import dev.reeve.host.firewall.AllowedTraffic.Exemption;
import dev.reeve.host.firewall.FilterHook;
import dev.reeve.host.firewall.HostFirewall;
import dev.reeve.host.nftables.NetlinkMonitor;
import dev.reeve.host.nftables.NetworkNamespace;
import dev.reeve.host.tool.HelperProcesses;
import dev.reeve.manifest.spec.GatewaySpec;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Makes the host match the {@link RoutingState}. A pass also repairs and cleans up. Not thread-safe. */
final class RoutingReconciler {
    private static final Pattern NEIGHBOUR =
            Pattern.compile("(Deleted )?(\\S+) dev \\S+ (?:lladdr (\\S+) )?[a-z_ ]*[A-Z ]+");

    private final NetworkNamespace host;
    private final RoutingNames names;
    private final List<String> lanLinks;
    private final GatewayReconciler gateways;
    private final MarkingTable markingTable;
    private final KillSwitch killSwitch;
    private final HostFirewall firewall;
    private final Runnable requestPass;
    private final NetlinkMonitor monitor = new NetlinkMonitor();
    private volatile Map<String, String> neighbours = Map.of();

    /** {@code repaired} is true if another tool had changed the rules. */
    record Result(RoutingState state, List<EffectiveRoute> routes, boolean repaired) {}

    RoutingReconciler(
            NetworkNamespace host,
            RoutingNames names,
            List<String> lanLinks,
            GatewayReconciler gateways,
            KillSwitch killSwitch,
            HelperProcesses helpers,
            Runnable requestPass) {
        this.host = host;
        this.names = names;
        this.lanLinks = lanLinks;
        this.gateways = gateways;
        this.markingTable = new MarkingTable(host, names);
        this.killSwitch = killSwitch;
        this.requestPass = requestPass;
        this.firewall = new HostFirewall(host, "reeve-" + names.tag() + "g", "rvg" + names.tag(), helpers);
    }

    /** Returns the state with the LAN and the known devices updated from a snapshot. */
    RoutingState observed(RoutingState state, HostRoutingSnapshot snapshot) {
        RoutingState withLan = state.with(state.lan().updatedFrom(snapshot, lanLinks, names), state.sightings());
        return withLan.with(withLan.lan(), KnownDevices.merge(withLan, snapshot.neighbours()));
    }

    /** Runs one pass. It installs the drop rules, updates the gateways, then allows traffic. */
    Result pass(RoutingState before, boolean halted) throws IOException, InterruptedException {
        boolean repaired = !markingTable.check();
        HostRoutingSnapshot snapshot = HostRoutingSnapshot.take(host);
        RoutingState state = observed(before, snapshot);
        RoutingPlan plan = plan(state);
        apply(plan, snapshot);
        gateways.removeUnwanted(state, snapshot, halted);
        if (halted || state.projects().isEmpty()) {
            monitor.stop();
            firewall.release();
        } else {
            neighbours = snapshot.neighbours();
            monitor.watch(host, this::onEvent, this::onEvent, "link", "address", "route", "rule", "neigh");
            firewall.allow(gatewayTraffic());
            gateways.setUpWanted(state, snapshot);
        }
        RoutingPlan after = plan(state);
        if (!after.states().equals(plan.states())) {
            apply(after, HostRoutingSnapshot.take(host));
        }
        return new Result(state, after.routes(), repaired);
    }

    /** Requests a pass at once, except for neighbour events that bring no new MAC address. Those are most events. */
    private void onEvent(String line) {
        Matcher neighbour = NEIGHBOUR.matcher(line);
        if (!neighbour.matches()
                || (neighbour.group(1) == null
                        && neighbour.group(3) != null
                        && !neighbour.group(3).equals(neighbours.get(neighbour.group(2))))) {
            requestPass.run();
        }
    }

    /** Allows only traffic to and from the gateways. An accept in the firewall cannot override the kill switch. */
    private AllowedTraffic gatewayTraffic() {
        List<Exemption> exemptions = List.of(
                new Exemption(FilterHook.FORWARD, "-i " + names.tunnels() + "+"),
                new Exemption(FilterHook.FORWARD, "-o " + names.tunnels() + "+"),
                new Exemption(FilterHook.INPUT, "-d " + names.addresses() + " -m conntrack --ctstate DNAT"),
                new Exemption(FilterHook.INPUT, "-i " + names.vlans() + "+ -p udp --dport 67"));
        return new AllowedTraffic(List.of(), exemptions, null);
    }

    private RoutingPlan plan(RoutingState state) {
        Map<GatewayAllocation, Optional<String>> reasons = new HashMap<>();
        List<EffectiveRoute> routes = EffectiveRoute.of(
                state, allocation -> reasons.computeIfAbsent(allocation, gateways::unavailableReason), Instant.now());
        return new RoutingPlan(names, state, routes);
    }

    /** Each layer blocks on its own, so all are applied even if one fails. */
    private void apply(RoutingPlan plan, HostRoutingSnapshot snapshot) throws IOException, InterruptedException {
        List<BackgroundTasks.Step> layers = new ArrayList<>(List.of(() -> markingTable.reconcile(plan)));
        for (String family : HostRoutingSnapshot.families()) {
            layers.add(() -> new PolicyRouting(plan, family.equals("-6")).apply(host, snapshot));
        }
        layers.add(() -> killSwitch.reconcile(plan));
        BackgroundTasks.runAllInOrder(layers);
    }

    RouteInfo describe(EffectiveRoute route, RoutingState state) {
        GatewayAllocation allocation = route.allocation();
        GatewaySpec.Vlan vlan = allocation.vlan();
        RouteInfo.Vlan vlanInfo = vlan == null
                ? null
                : new RouteInfo.Vlan(
                        names.vlan(allocation), vlan.parent(), vlan.id(), String.valueOf(allocation.vlanSubnet()));
        String program = requireNonNull(state.gatewayOf(allocation).helper()).program();
        RouteInfo.Gateway gateway = new RouteInfo.Gateway(
                program, names.tunnel(allocation), names.address(allocation), names.mark(allocation), vlanInfo);
        return new RouteInfo(
                route.project(),
                route.spec().name(),
                route.spec().via(),
                route.spec().devices().stream().map(Object::toString).toList(),
                route.state(),
                route.reason().isEmpty() ? null : route.reason(),
                route.stored().on(),
                route.until(),
                route.stored().lastActivation(),
                markingTable.count(MarkingRules.sent(route)),
                markingTable.count(MarkingRules.received(route)),
                gateway);
    }
}
