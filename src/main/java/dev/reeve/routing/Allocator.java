package dev.reeve.routing;

import dev.reeve.lifecycle.ServiceId;
import dev.reeve.manifest.spec.DeviceClaims;
import dev.reeve.manifest.spec.Gateway;
import dev.reeve.manifest.spec.InvalidValueException;
import dev.reeve.manifest.spec.Routing;
import dev.reeve.manifest.spec.Spelling;
import dev.reeve.manifest.spec.Subnet;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;

/** Takes a project's gateways and routes into the book. Each gateway keeps what it was given before. */
record Allocator(Book book, Survey survey, Naming naming) {
    private static final int FIRST_VLAN_ID = 100;
    private static final int LAST_VLAN_ID = 4094;
    private static final long FIRST_SUBNET = Subnet.number("10.128.0.0");
    private static final int SUBNET_BITS = 24;

    /** Throws {@link InvalidValueException} for what is another project's or the host's. */
    Book declare(String project, Routing routing, Instant now) {
        Map<String, Routing> projects = new TreeMap<>(book.projects());
        projects.remove(project);
        expectNoOverlap(projects, project, routing);
        List<Slot> slots = new ArrayList<>(book.slots());
        slots.removeIf(slot -> slot.service().project().equals(project)
                && routing.gateways().stream()
                        .noneMatch(gateway ->
                                gateway.service().equals(slot.service().name())));
        for (Gateway gateway : routing.gateways()) {
            ServiceId service = new ServiceId(project, gateway.service());
            Optional<Slot> before = slots.stream()
                    .filter(slot -> slot.service().equals(service))
                    .findFirst();
            before.ifPresent(slots::remove);
            slots.add(new Slot(
                    service,
                    before.map(Slot::index).orElseGet(() -> freeIndex(slots)),
                    gateway.vlan() == null ? null : vlan(gateway.vlan(), before.map(Slot::vlan), slots)));
        }
        slots.removeIf(slot -> !slot.service().project().equals(project));
        return book.with(new Declaration(book.serial(), project, routing, slots), now);
    }

    private static void expectNoOverlap(Map<String, Routing> others, String project, Routing routing) {
        DeviceClaims claims = new DeviceClaims();
        BiConsumer<String, Routing> claim = (name, own) -> own.routes()
                .forEach(route -> route.devices()
                        .forEach(device -> claims.add(device, name + "/" + route.via(), Lane.key(name, route))));
        others.forEach(claim);
        claim.accept(project, routing);
    }

    private static int freeIndex(List<Slot> slots) {
        return IntStream.rangeClosed(1, Naming.MAX_SLOTS)
                .filter(index -> slots.stream().noneMatch(slot -> slot.index() == index))
                .findFirst()
                .orElseThrow(() ->
                        new InvalidValueException("This machine has the limit of " + Naming.MAX_SLOTS + " gateways."));
    }

    private Gateway.Vlan vlan(Gateway.Vlan wish, Optional<Gateway.Vlan> before, List<Slot> others) {
        if (!survey.links().containsKey(wish.parent())
                && before.filter(own -> own.parent().equals(wish.parent())).isEmpty()) {
            throw new InvalidValueException("There is no interface " + wish.parent() + " for a VLAN."
                    + Spelling.hint(wish.parent(), survey.links().keySet()));
        }
        Map<Integer, String> ids = new HashMap<>();
        Map<Subnet, String> subnets = new LinkedHashMap<>();
        survey.links().forEach((name, link) -> {
            if (link.parent().equals(wish.parent()) && !naming.owns(name)) {
                ids.put(link.vlanId(), name);
            }
        });
        survey.routes().stream()
                .filter(route -> !route.six()
                        && route.isOrdinary()
                        && route.target().matches("[\\d.]+(/([89]|\\d\\d))?")
                        && route.links().stream().noneMatch(naming::owns))
                .forEach(route -> subnets.put(Subnet.parse(route.target()), "the host's route to " + route.target()));
        for (Slot slot : others) {
            if (slot.vlan() != null) {
                subnets.put(slot.vlanSubnet(), "the VLAN of " + slot.service().name());
                if (slot.vlan().parent().equals(wish.parent())) {
                    ids.put(slot.vlan().id(), slot.service().name());
                }
            }
        }
        int id = wish.id() != 0
                ? wish.id()
                : IntStream.concat(
                                before.stream().mapToInt(Gateway.Vlan::id),
                                IntStream.rangeClosed(FIRST_VLAN_ID, LAST_VLAN_ID))
                        .filter(free -> !ids.containsKey(free))
                        .findFirst()
                        .orElse(FIRST_VLAN_ID);
        if (ids.containsKey(id)) {
            throw new InvalidValueException(
                    "The VLAN " + id + " on " + wish.parent() + " is taken by " + ids.get(id) + ".");
        }
        return new Gateway.Vlan(
                wish.parent(),
                id,
                subnet(Optional.ofNullable(wish.subnet()), before.map(Gateway.Vlan::subnet), id, subnets),
                wish.dhcp());
    }

    /** One that it has stays, since its devices have their addresses from that. */
    private static Subnet subnet(Optional<Subnet> wish, Optional<Subnet> before, int id, Map<Subnet, String> taken) {
        if (before.isPresent() && wish.orElse(before.get()).equals(before.get())) {
            return before.get();
        }
        Subnet subnet = wish.or(() -> IntStream.rangeClosed(id, id + LAST_VLAN_ID)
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
