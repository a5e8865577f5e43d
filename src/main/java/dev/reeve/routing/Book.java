package dev.reeve.routing;

import static java.util.Objects.requireNonNull;

import dev.reeve.lifecycle.ServiceId;
import dev.reeve.manifest.spec.Device;
import dev.reeve.manifest.spec.Gateway;
import dev.reeve.manifest.spec.Route;
import dev.reeve.manifest.spec.Routing;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * All that the router goes by: the declarations that it has applied, and what it has seen and been told since.
 *
 * @param serial of the last {@link Declaration} that was applied
 * @param notes by {@code PROJECT/ROUTE}
 * @param lan as it was last seen, for the next boot
 * @param sightings the MAC address that each IP address was last seen with
 */
record Book(
        int version,
        long serial,
        Map<String, Routing> projects,
        List<Slot> slots,
        Map<String, Note> notes,
        Lan lan,
        Map<String, String> sightings) {
    static final int VERSION = 1;
    static final Book EMPTY = new Book(VERSION, 0, Map.of(), List.of(), Map.of(), Lan.NONE, Map.of());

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

    /** In place of all that the declaration's project had. */
    Book with(Declaration declaration, Instant now) {
        String project = declaration.project();
        Map<String, Routing> declared = new TreeMap<>(projects);
        declared.remove(project);
        if (!declaration.routing().equals(Routing.NONE)) {
            declared.put(project, declaration.routing());
        }
        List<Slot> allocated = Stream.concat(
                        slots.stream().filter(slot -> !slot.service().project().equals(project)),
                        declaration.slots().stream())
                .sorted(Comparator.comparingInt(Slot::index))
                .toList();
        return new Book(VERSION, declaration.serial(), declared, allocated, notesFor(declaration, now), lan, sightings);
    }

    /** A hold lasts until the next change of the schedule as it is now. */
    private Map<String, Note> notesFor(Declaration declaration, Instant now) {
        Map<String, Note> kept = new TreeMap<>(notes);
        kept.keySet().removeIf(key -> key.startsWith(declaration.project() + "/"));
        for (Route route : declaration.routing().routes()) {
            String key = Lane.key(declaration.project(), route);
            Note note = notes.getOrDefault(key, Note.NEW);
            kept.put(
                    key,
                    note.holdAt(now)
                            .map(hold -> note.holding(hold.on(), route, now))
                            .orElse(note));
        }
        return kept;
    }

    Book with(Map<String, Note> changed) {
        return new Book(version, serial, projects, slots, changed, lan, sightings);
    }

    Book with(Lan seen, Map<String, String> sighted) {
        return new Book(version, serial, projects, slots, notes, seen, sighted);
    }
}
