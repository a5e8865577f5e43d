package dev.reeve.agent;

import static java.util.stream.Collectors.toSet;

import dev.reeve.json.Json;
import dev.reeve.lifecycle.InstanceId;
import dev.reeve.lifecycle.Order;
import dev.reeve.lifecycle.RefusedException;
import dev.reeve.manifest.FleetSettings;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.node.Workload;
import dev.reeve.wire.Message;
import dev.reeve.wire.Roster;
import dev.reeve.wire.Terms;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What a fleet has told this node, and how far each assignment has come. Only the loop's thread calls it. */
final class Assignments {
    /** The owner of the goals that come from assignments. */
    static final String OWNER = "fleet";

    static final String SECRETS = "@fleet/";

    private static final String CURSOR = "cursor";
    private static final String TERMS = "terms";
    private static final String ASSIGNMENT = "assignment/";
    private static final String ROSTER = "roster/";
    private static final String PROJECT = "project/";
    private static final String VOLUME = "volume/";

    private final Map<InstanceId, Held> held = new TreeMap<>();
    private final Map<String, Roster> rosters = new TreeMap<>();

    /** The projects and volumes here that are the fleet's. That outlasts their assignments, as their data does. */
    private final Set<String> owned = new HashSet<>();

    private Message.Cursor cursor = Message.Cursor.NONE;
    private @Nullable Terms terms;
    private Workload.Connectivity connectivity = Workload.Connectivity.UNKNOWN;

    Assignments(Map<String, String> stored) {
        stored.forEach((key, value) -> load(key, Optional.of(value)));
    }

    /** Takes in what has just been stored. */
    void stored(Map<String, Optional<String>> changes) {
        changes.forEach(this::load);
    }

    private void load(String key, Optional<String> json) {
        if (key.equals(CURSOR)) {
            cursor = json.map(text -> Json.read(text, Message.Cursor.class)).orElse(Message.Cursor.NONE);
        } else if (key.equals(TERMS)) {
            terms = json.map(text -> Json.read(text, Terms.class)).orElse(null);
        } else if (key.startsWith(ASSIGNMENT)) {
            held.compute(
                    InstanceId.parse(key.substring(ASSIGNMENT.length())).orElseThrow(),
                    (_, before) -> json.map(text -> Held.of(Json.read(text, Held.Stored.class), before))
                            .orElse(null));
        } else if (key.startsWith(ROSTER)) {
            rosters.compute(
                    key.substring(ROSTER.length()),
                    (_, _) -> json.map(text -> Json.read(text, Roster.class)).orElse(null));
        } else if (json.isPresent()) {
            owned.add(key);
        } else {
            owned.remove(key);
        }
    }

    /** What is to be stored for a delivery. One that was had before changes nothing but the cursor. */
    Map<String, Optional<String>> changesFor(Message.Delivery delivery, List<Held.Stored> assignments) {
        Map<String, Optional<String>> changes = new HashMap<>();
        Set<InstanceId> left = new HashSet<>(delivery.whole() ? Set.of() : held.keySet());
        delivery.withdrawn().forEach(left::remove);
        for (Held.Stored stored : assignments) {
            InstanceId id = stored.assignment().id();
            left.add(id);
            if (find(id).filter(known -> known.stored().equals(stored)).isEmpty()) {
                changes.put(ASSIGNMENT + id, Optional.of(Json.write(stored)));
            }
        }
        held.keySet().stream()
                .filter(id -> !left.contains(id))
                .forEach(id -> changes.put(ASSIGNMENT + id, Optional.empty()));
        delivery.rosters().forEach(roster -> changes.put(ROSTER + roster.project(), Optional.of(Json.write(roster))));
        Set<String> projects = left.stream().map(InstanceId::project).collect(toSet());
        rosters.keySet().stream()
                .filter(project -> !projects.contains(project))
                .forEach(project -> changes.put(ROSTER + project, Optional.empty()));
        Optional.ofNullable(delivery.terms()).ifPresent(given -> changes.put(TERMS, Optional.of(Json.write(given))));
        changes.put(CURSOR, Optional.of(Json.write(delivery.cursor())));
        return changes;
    }

    /** What is to be stored when the node leaves. */
    Map<String, Optional<String>> changesForLeaving() {
        Map<String, Optional<String>> changes = changesForStartingOver();
        changes.put(TERMS, Optional.empty());
        return changes;
    }

    /** What is to be stored for a node to have no assignments, and be sent all of them again. */
    Map<String, Optional<String>> changesForStartingOver() {
        return changesFor(
                new Message.Delivery(Message.Cursor.NONE, true, null, List.of(), List.of(), List.of(), List.of(), 0),
                List.of());
    }

    static Map<String, Optional<String>> owning(Collection<String> projects, Collection<String> volumes, boolean own) {
        return Stream.concat(
                        projects.stream().map(name -> PROJECT + name),
                        volumes.stream().map(name -> VOLUME + name))
                .distinct()
                .collect(Collectors.toMap(key -> key, _ -> own ? Optional.of("true") : Optional.<String>empty()));
    }

    boolean ownsProject(String name) {
        return owned.contains(PROJECT + name);
    }

    boolean ownsVolume(String name) {
        return owned.contains(VOLUME + name);
    }

    /** Whether it is the fleet's, and this node still in that. */
    boolean isFleetProject(String name) {
        return terms != null && ownsProject(name);
    }

    boolean isFleetVolume(String name) {
        return terms != null && ownsVolume(name);
    }

    /** For a command of the machine's own user. One that has left its fleet may have its projects. */
    void refuseIfOwned(String project) {
        if (isFleetProject(project)) {
            throw new RefusedException(
                    RefusedException.Kind.CONFLICT,
                    "Project " + project
                            + " belongs to this node's fleet. Change it there, with --server or a context, or give yours another name.");
        }
    }

    Message.Cursor cursor() {
        return cursor;
    }

    Optional<Terms> terms() {
        return Optional.ofNullable(terms);
    }

    void observe(Workload.Connectivity current) {
        connectivity = current;
    }

    Duration failureDetectionTime() {
        return FleetSettings.failureDetectionTime(connectivity.heartbeat());
    }

    /** Whether a replica that the fleet last called ready is on a node that does not answer this one. */
    boolean hasUnreachableReplica(String project) {
        Roster roster = rosters.get(project);
        return roster != null
                && roster.places().stream()
                        .anyMatch(place ->
                                place.ready() && connectivity.unreachable().contains(place.node()));
    }

    Workload.Surroundings surroundings() {
        return new Workload.Surroundings(
                terms,
                held.keySet().stream()
                        .map(InstanceId::project)
                        .filter(this::ownsProject)
                        .collect(Collectors.toCollection(TreeSet::new)),
                List.copyOf(rosters.values()));
    }

    Collection<Held> all() {
        return held.values();
    }

    Optional<Held> find(InstanceId id) {
        return Optional.ofNullable(held.get(id));
    }

    /** Returns false if the assignment is another by now. */
    boolean advance(Held known, UnaryOperator<Held> step) {
        Held now = held.get(known.id());
        if (now == null || !now.stored().equals(known.stored())) {
            return false;
        }
        held.put(known.id(), step.apply(now));
        return true;
    }

    Stream<ServiceSpec> specs() {
        return held.values().stream()
                .filter(each -> each.assignment().order() != Order.REMOVE)
                .map(each -> each.assignment().spec());
    }

    long digest() {
        return held.values().stream()
                .mapToLong(each -> each.assignment().digest())
                .sum();
    }
}
