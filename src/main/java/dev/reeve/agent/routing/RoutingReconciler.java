package dev.reeve.agent.routing;

import static java.util.Objects.requireNonNull;

import dev.reeve.api.RouteInfo;
import dev.reeve.base.concurrent.BackgroundTasks;
import dev.reeve.host.firewall.AllowedTraffic;
import dev.reeve.host.firewall.FilterHook;
import dev.reeve.host.firewall.HostFirewall;
import dev.reeve.host.firewall.InputCopyOwner;
import dev.reeve.host.tool.UserNamespace;
import dev.reeve.manifest.spec.GatewaySpec;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Makes the host match the {@link RoutingState}. A pass also repairs and cleans up. Not thread-safe. */
final class RoutingReconciler {
    private final UserNamespace userNamespace;
    private final RoutingNames names;
    private final List<String> lanLinks;
    private final GatewayReconciler gateways;
    private final MarkingTable markingTable;
    private final KillSwitch killSwitch;
    private final BootKillSwitch bootKillSwitch;
    private final RoutingMonitor monitor;
    private final HostFirewall firewall;

    /** {@code repaired} is true if another tool had changed the rules. */
    record Result(RoutingState state, List<EffectiveRoute> routes, boolean repaired) {}

    RoutingReconciler(
            UserNamespace userNamespace,
            RoutingNames names,
            List<String> lanLinks,
            GatewayReconciler gateways,
            KillSwitch killSwitch,
            BootKillSwitch bootKillSwitch,
            RoutingMonitor monitor) {
        this.userNamespace = userNamespace;
        this.names = names;
        this.lanLinks = lanLinks;
        this.gateways = gateways;
        this.markingTable = new MarkingTable(userNamespace, names);
        this.killSwitch = killSwitch;
        this.bootKillSwitch = bootKillSwitch;
        this.monitor = monitor;
        this.firewall =
                new HostFirewall(userNamespace, "reeve-" + names.tag() + "g", "rvg" + names.tag(), InputCopyOwner.NONE);
    }

    /** Returns the state with the LAN and the known devices updated from a snapshot. */
    RoutingState observed(RoutingState state, HostRoutingSnapshot snapshot) {
        RoutingState placed = state.with(state.lan().updatedFrom(snapshot, lanLinks, names), state.sightings());
        return placed.with(placed.lan(), KnownDevices.merge(placed, snapshot.neighbours()));
    }

    /** Runs one pass. It installs the drop rules, updates the gateways, then allows traffic. */
    Result pass(RoutingState before, boolean halted) throws IOException, InterruptedException {
        boolean repaired = !markingTable.check();
        HostRoutingSnapshot snapshot = HostRoutingSnapshot.take(userNamespace);
        RoutingState state = observed(before, snapshot);
        RoutingPlan plan = plan(state);
        apply(plan, snapshot);
        gateways.removeUnwanted(state, snapshot, halted);
        if (halted || state.projects().isEmpty()) {
            monitor.stop();
            firewall.release();
        } else {
            monitor.watch(snapshot);
            firewall.allow(gatewayTraffic());
            gateways.setUpWanted(state, snapshot);
        }
        RoutingPlan after = plan(state);
        if (!after.routes().stream()
                .map(EffectiveRoute::state)
                .toList()
                .equals(plan.routes().stream().map(EffectiveRoute::state).toList())) {
            apply(after, HostRoutingSnapshot.take(userNamespace));
        }
        return new Result(state, after.routes(), repaired);
    }

    /** Allows only traffic to and from the gateways. An accept in the firewall cannot override the kill switch. */
    private AllowedTraffic gatewayTraffic() {
        return new AllowedTraffic(
                List.of(),
                List.of(
                        new AllowedTraffic.Exemption(FilterHook.FORWARD, "-i " + names.tunnels() + "+"),
                        new AllowedTraffic.Exemption(FilterHook.FORWARD, "-o " + names.tunnels() + "+"),
                        new AllowedTraffic.Exemption(
                                FilterHook.INPUT, "-d " + names.addresses() + " -m conntrack --ctstate DNAT"),
                        new AllowedTraffic.Exemption(FilterHook.INPUT, "-i " + names.vlans() + "+ -p udp --dport 67")),
                null);
    }

    private RoutingPlan plan(RoutingState state) {
        Map<GatewayAllocation, Optional<String>> troubles = new HashMap<>();
        return new RoutingPlan(
                names,
                state,
                EffectiveRoute.of(
                        state,
                        allocation -> troubles.computeIfAbsent(allocation, gateways::unavailableReason),
                        Instant.now()));
    }

    /** Each layer blocks on its own, so all are applied even if one fails. */
    private void apply(RoutingPlan plan, HostRoutingSnapshot snapshot) throws IOException, InterruptedException {
        List<BackgroundTasks.Step> layers = new ArrayList<>(List.of(() -> markingTable.reconcile(plan)));
        HostRoutingSnapshot.families()
                .forEach(family ->
                        layers.add(() -> new PolicyRouting(plan, family.equals("-6")).apply(userNamespace, snapshot)));
        layers.add(() -> applyKillSwitch(plan));
        BackgroundTasks.runAllInOrder(layers);
    }

    private void applyKillSwitch(RoutingPlan plan) throws IOException, InterruptedException {
        killSwitch.reconcile(plan);
        if (killSwitch.failure().isEmpty()) {
            bootKillSwitch.release();
        }
    }

    RouteInfo describe(EffectiveRoute lane, RoutingState state) {
        return routeInfo(
                lane,
                state.gatewayOf(lane.allocation()),
                names,
                markingTable.count(MarkingRules.sent(lane)),
                markingTable.count(MarkingRules.received(lane)));
    }

    private static RouteInfo routeInfo(
            EffectiveRoute route, GatewaySpec gateway, RoutingNames names, long sent, long received) {
        GatewayAllocation allocation = route.allocation();
        GatewaySpec.Vlan vlan = allocation.vlan();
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
                sent,
                received,
                new RouteInfo.Gateway(
                        requireNonNull(gateway.helper()).program(),
                        names.tunnel(allocation),
                        names.address(allocation),
                        names.mark(allocation),
                        vlan == null
                                ? null
                                : new RouteInfo.Vlan(
                                        names.vlan(allocation),
                                        vlan.parent(),
                                        vlan.id(),
                                        allocation.vlanSubnet().toString())));
    }
}
