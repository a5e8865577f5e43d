package dev.reeve.routing;

import dev.reeve.download.Sha256;
import dev.reeve.lifecycle.RefusedException;
import dev.reeve.lifecycle.ServiceId;
import dev.reeve.manifest.spec.Route;
import dev.reeve.manifest.spec.Spelling;
import dev.reeve.manifest.spec.Values;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A route as it is to be at one moment.
 *
 * @param until its next change by the clock, after which the kernel blocks it by itself; null if there is none
 */
record Lane(
        Route route,
        Slot slot,
        Note note,
        RouteState state,
        String reason,
        @Nullable Instant until) {
    /** {@code troubles} says why a gateway carries nothing, or is empty for one that does. */
    static List<Lane> of(Book book, Function<Slot, Optional<String>> troubles, Instant now) {
        List<Lane> lanes = new ArrayList<>();
        book.projects()
                .forEach((project, routing) -> routing.routes().forEach(route -> {
                    Slot slot = book.slotOf(new ServiceId(project, route.via()));
                    lanes.add(of(
                            route,
                            slot,
                            book.notes().getOrDefault(key(project, route), Note.NEW),
                            troubles.apply(slot),
                            now));
                }));
        return lanes;
    }

    static Lane of(Route route, Slot slot, Note before, Optional<String> trouble, Instant now) {
        Note.Hold hold = before.holdAt(now).orElse(null);
        // When a hold ends, the schedule agrees with it.
        Timetable.Reading reading = Timetable.read(route, hold == null || hold.until() == null ? now : hold.until());
        boolean on = hold == null ? reading.on() : hold.on();
        RouteState state = on && trouble.isEmpty()
                ? RouteState.ROUTED
                : (on ? route.onFailure() : route.whenOff()) == Route.Fallback.DIRECT
                        ? RouteState.DIRECT
                        : RouteState.BLOCKED;
        String reason =
                on ? trouble.orElse(hold == null ? "" : "resumed") : hold == null ? "off by its schedule" : "paused";
        Instant since = hold == null ? reading.since() : null;
        Instant last = before.lastActivation();
        if (on && since != null && !before.told().isEmpty() && (last == null || since.isAfter(last))) {
            last = since;
        } else if (on && !before.on()) {
            last = now.truncatedTo(ChronoUnit.SECONDS);
        }
        String told = (state == RouteState.ROUTED
                        ? "goes through " + route.via()
                        : state == RouteState.DIRECT ? "goes direct" : "is blocked")
                + (reason.isEmpty() ? "" : ": " + reason);
        return new Lane(route, slot, new Note(hold, on, last, told), state, reason, reading.next());
    }

    /** {@code project} is null for any. Throws {@link RefusedException} unless there is just one. */
    static Lane named(List<Lane> lanes, @Nullable String project, String name) {
        List<Lane> found = lanes.stream()
                .filter(lane -> lane.route().name().equals(name)
                        && (project == null || lane.project().equals(project)))
                .toList();
        if (found.size() > 1) {
            throw new RefusedException(
                    RefusedException.Kind.CONFLICT,
                    "Several projects have that route. Name one of "
                            + Values.some(found.stream().map(Lane::key).toList()) + ".");
        }
        if (found.isEmpty()) {
            String hint = project != null
                    ? ""
                    : Spelling.hint(
                            name,
                            lanes.stream().map(lane -> lane.route().name()).toList());
            throw new RefusedException(
                    RefusedException.Kind.NOT_FOUND,
                    "There is no route " + Values.quote(project == null ? name : project + "/" + name) + "."
                            + (hint.isEmpty() ? " See `reeve route ls`." : hint));
        }
        return found.getFirst();
    }

    static String key(String project, Route route) {
        return project + "/" + route.name();
    }

    String project() {
        return slot.service().project();
    }

    String key() {
        return key(project(), route);
    }

    /** Stands for it in rules, which hold no user's text. */
    String id() {
        return Sha256.of(key()).substring(0, 12);
    }

    Lane blocked() {
        return new Lane(route, slot, note, RouteState.BLOCKED, reason, null);
    }
}
