package dev.reeve.agent.routing;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.Spelling;
import dev.reeve.core.lifecycle.ServiceId;
import dev.reeve.manifest.spec.DeviceClaims;
import dev.reeve.manifest.spec.GatewaySpec;
import dev.reeve.manifest.spec.GatewaySpec.Vlan;
import dev.reeve.manifest.spec.RouteSpec;
import dev.reeve.manifest.spec.RoutingSpec;
import dev.reeve.manifest.spec.Subnet;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.TreeMap;
import java.util.stream.IntStream;

/** Adds a project's gateways and routes to the {@link RoutingState}. A gateway keeps its earlier allocation. */
record GatewayAllocator(RoutingState state, HostRoutingSnapshot snapshot, RoutingNames names) {
    private static final int FIRST_VLAN_ID = 100;
    private static final int LAST_VLAN_ID = 4094;
    private static final long FIRST_SUBNET = Subnet.number("10.128.0.0");
    private static final int SUBNET_BITS = 24;

    /** Throws {@link InvalidValueException} on a conflict with another project or with the host. */
    RoutingState declare(String project, RoutingSpec routing, Instant now) {
        requireNoOverlap(project, routing);
        List<String> services =
                routing.gateways().stream().map(GatewaySpec::service).toList();
        List<GatewayAllocation> slots = new ArrayList<>(state.slots());
        slots.removeIf(slot -> slot.project().equals(project)
                && !services.contains(slot.service().name()));
        for (GatewaySpec gateway : routing.gateways()) {
            ServiceId service = new ServiceId(project, gateway.service());
            Optional<GatewayAllocation> before = state.allocationOf(service);
            before.ifPresent(slots::remove);
            int index = before.map(GatewayAllocation::index).orElseGet(() -> freeIndex(slots));
            Vlan vlan =
                    gateway.vlan() == null ? null : vlan(gateway.vlan(), before.map(GatewayAllocation::vlan), slots);
            slots.add(new GatewayAllocation(service, index, vlan));
        }
        slots.removeIf(slot -> !slot.project().equals(project));
        return state.with(new RouteDeclaration(state.serial(), project, routing, slots), now);
    }

    /** Claims the project's devices last, so that a conflict is reported against another project's route. */
    private void requireNoOverlap(String project, RoutingSpec routing) {
        SequencedMap<String, RoutingSpec> projects = new LinkedHashMap<>(new TreeMap<>(state.projects()));
        projects.putLast(project, routing);
        DeviceClaims claims = new DeviceClaims();
        projects.forEach((name, own) -> {
            for (RouteSpec route : own.routes()) {
                route.devices()
                        .forEach(device ->
                                claims.add(device, name + "/" + route.via(), EffectiveRoute.key(name, route)));
            }
        });
    }

    private static int freeIndex(List<GatewayAllocation> slots) {
        return IntStream.rangeClosed(1, RoutingNames.MAX_GATEWAYS)
                .filter(index -> slots.stream().noneMatch(allocation -> allocation.index() == index))
                .findFirst()
                .orElseThrow(() -> new InvalidValueException(
                        "This machine has reached the limit of " + RoutingNames.MAX_GATEWAYS + " gateways."));
    }

    private Vlan vlan(Vlan requested, Optional<Vlan> before, List<GatewayAllocation> others) {
        if (!snapshot.links().containsKey(requested.parent())
                && before.filter(own -> own.parent().equals(requested.parent())).isEmpty()) {
            throw new InvalidValueException("There is no interface " + requested.parent() + " for a VLAN."
                    + Spelling.hint(requested.parent(), snapshot.links().keySet()));
        }
        Map<Integer, String> ids = new HashMap<>();
        Map<Subnet, String> subnets = new LinkedHashMap<>();
        snapshot.links().forEach((name, link) -> {
            if (link.parent().equals(requested.parent()) && !names.owns(name)) {
                ids.put(link.vlanId(), name);
            }
        });
        snapshot.routes().stream()
                .filter(route -> !route.ipv6()
                        && route.isUnicast()
                        && route.target().matches("[\\d.]+(/([89]|\\d\\d))?")
                        && route.links().stream().noneMatch(names::owns))
                .forEach(route -> subnets.put(Subnet.parse(route.target()), "the host's route to " + route.target()));
        for (GatewayAllocation allocation : others) {
            if (allocation.vlan() != null) {
                String service = allocation.service().name();
                subnets.put(allocation.vlanSubnet(), "the VLAN of " + service);
                if (allocation.vlan().parent().equals(requested.parent())) {
                    ids.put(allocation.vlan().id(), service);
                }
            }
        }
        int id = requested.id() != 0
                ? requested.id()
                : IntStream.concat(
                                before.stream().mapToInt(Vlan::id), IntStream.rangeClosed(FIRST_VLAN_ID, LAST_VLAN_ID))
                        .filter(free -> !ids.containsKey(free))
                        .findFirst()
                        .orElse(FIRST_VLAN_ID);
        if (ids.containsKey(id)) {
            throw new InvalidValueException(
                    "The VLAN " + id + " on " + requested.parent() + " is taken by " + ids.get(id) + ".");
        }
        Subnet subnet = subnet(Optional.ofNullable(requested.subnet()), before.map(Vlan::subnet), id, subnets);
        return new Vlan(requested.parent(), id, subnet, requested.dhcp());
    }

    /** A VLAN keeps its subnet, because its devices have addresses from it. */
    private static Subnet subnet(
            Optional<Subnet> requested, Optional<Subnet> before, int id, Map<Subnet, String> taken) {
        if (before.isPresent() && requested.orElse(before.get()).equals(before.get())) {
            return before.get();
        }
        Subnet subnet = requested
                .or(() -> IntStream.rangeClosed(id, id + LAST_VLAN_ID)
                        .mapToObj(third -> new Subnet(FIRST_SUBNET + ((long) third << Byte.SIZE), SUBNET_BITS))
                        .filter(free -> taken.keySet().stream().noneMatch(free::overlaps))
                        .findFirst())
                .orElseThrow(() -> new InvalidValueException(
                        "The host has routes to all of 10.128.0.0/9. Give the VLAN a 'subnet'."));
        taken.forEach((other, holder) -> {
            if (other.overlaps(subnet)) {
                throw new InvalidValueException("The VLAN's subnet, " + subnet + ", overlaps " + holder + ".");
            }
        });
        return subnet;
    }
}
