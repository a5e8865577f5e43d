package dev.reeve.routing;

import static java.util.Objects.requireNonNull;

import dev.reeve.lifecycle.ServiceId;
import dev.reeve.manifest.spec.Device;
import dev.reeve.manifest.spec.Gateway;
import dev.reeve.manifest.spec.Routing;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * All that is stored of routing.
 *
 * @param notes by {@code PROJECT/ROUTE}
 * @param lan as it was last seen, for the next boot
 * @param sightings the MAC address that each IP address was last seen with
 */
record Book(
        int version,
        Map<String, Routing> projects,
        List<Slot> slots,
        Map<String, Note> notes,
        Lan lan,
        Map<String, String> sightings) {
    static final int VERSION = 1;
    static final Book EMPTY = new Book(VERSION, Map.of(), List.of(), Map.of(), Lan.NONE, Map.of());

    Gateway gatewayOf(Slot slot) {
        return requireNonNull(projects.get(slot.service().project())).gateways().stream()
                .filter(gateway -> gateway.service().equals(slot.service().name()))
                .findFirst()
                .orElseThrow();
    }

    Slot slotOf(ServiceId service) {
        return slots.stream()
                .filter(slot -> slot.service().equals(service))
                .findFirst()
                .orElseThrow();
    }

    Stream<Device> devices() {
        return projects.values().stream()
                .flatMap(routing -> routing.routes().stream())
                .flatMap(route -> route.devices().stream());
    }

    Book with(Map<String, Note> changed) {
        return new Book(version, projects, slots, changed, lan, sightings);
    }

    Book with(Lan seen, Map<String, String> sighted) {
        return new Book(version, projects, slots, notes, seen, sighted);
    }
}
