package dev.reeve.agent.loop;

import static java.util.stream.Collectors.toSet;

import dev.reeve.agent.node.NodeWorkload;
import dev.reeve.api.wire.LinkMessage;
import dev.reeve.api.wire.NodeConfig;
import dev.reeve.api.wire.PeerList;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.json.Json;
import dev.reeve.core.lifecycle.DesiredState;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.manifest.settings.FleetSettings;
import dev.reeve.manifest.spec.ServiceSpec;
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

/** The fleet's assignments to this node, and the progress of each. Only the loop's thread calls it. */
public final class Assignments {
    /** The owner of the goals that come from assignments. */
    public static final String OWNER = "fleet";

    public static final String SECRETS = "@fleet/";

    private static final String CURSOR = "cursor";
    private static final String TERMS = "terms";
    private static final String ASSIGNMENT = "assignment/";
    private static final String ROSTER = "roster/";
    private static final String PROJECT = "project/";
    private static final String VOLUME = "volume/";

    private final Map<InstanceId, PendingAllocation> allocations = new TreeMap<>();
    private final Map<String, PeerList> peerLists = new TreeMap<>();

    /** The projects and volumes here that belong to the fleet. Like their data, this outlives their assignments. */
    private final Set<String> owned = new HashSet<>();

    private LinkMessage.Cursor cursor = LinkMessage.Cursor.NONE;
    private @Nullable NodeConfig config;
    private NodeWorkload.Connectivity connectivity = NodeWorkload.Connectivity.UNKNOWN;

    public Assignments(Map<String, String> stored) {
        stored.forEach((key, value) -> load(key, Optional.of(value)));
    }

    /** Applies changes that have just been stored. */
    void stored(Map<String, Optional<String>> changes) {
        changes.forEach(this::load);
    }

    private void load(String key, Optional<String> json) {
        if (key.equals(CURSOR)) {
            cursor = json.map(text -> Json.read(text, LinkMessage.Cursor.class)).orElse(LinkMessage.Cursor.NONE);
        } else if (key.equals(TERMS)) {
            config = json.map(text -> Json.read(text, NodeConfig.class)).orElse(null);
        } else if (key.startsWith(ASSIGNMENT)) {
            allocations.compute(
                    InstanceId.parse(key.substring(ASSIGNMENT.length())).orElseThrow(),
                    (_, before) -> json.map(text ->
                                    PendingAllocation.of(Json.read(text, PendingAllocation.Stored.class), before))
                            .orElse(null));
        } else if (key.startsWith(ROSTER)) {
            peerLists.compute(
                    key.substring(ROSTER.length()),
                    (_, _) -> json.map(text -> Json.read(text, PeerList.class)).orElse(null));
        } else if (json.isPresent()) {
            owned.add(key);
        } else {
            owned.remove(key);
        }
    }

    /** Returns the changes to store for a delivery. A repeated delivery changes only the cursor. */
    public Map<String, Optional<String>> changesFor(
            LinkMessage.Delivery delivery, List<PendingAllocation.Stored> assignments) {
        Map<String, Optional<String>> changes = new HashMap<>();
        Set<InstanceId> left = new HashSet<>(delivery.whole() ? Set.of() : allocations.keySet());
        delivery.withdrawn().forEach(left::remove);
        for (PendingAllocation.Stored stored : assignments) {
            InstanceId id = stored.assignment().id();
            left.add(id);
            if (find(id).filter(known -> known.stored().equals(stored)).isEmpty()) {
                changes.put(ASSIGNMENT + id, Optional.of(Json.write(stored)));
            }
        }
        allocations.keySet().stream()
                .filter(id -> !left.contains(id))
                .forEach(id -> changes.put(ASSIGNMENT + id, Optional.empty()));
        delivery.rosters()
                .forEach(peerList -> changes.put(ROSTER + peerList.project(), Optional.of(Json.write(peerList))));
        Set<String> projects = left.stream().map(InstanceId::project).collect(toSet());
        peerLists.keySet().stream()
                .filter(project -> !projects.contains(project))
                .forEach(project -> changes.put(ROSTER + project, Optional.empty()));
        Optional.ofNullable(delivery.terms()).ifPresent(given -> changes.put(TERMS, Optional.of(Json.write(given))));
        changes.put(CURSOR, Optional.of(Json.write(delivery.cursor())));
        return changes;
    }

    /** Returns the changes to store when the node leaves. */
    public Map<String, Optional<String>> changesForLeaving() {
        Map<String, Optional<String>> changes = changesForStartingOver();
        changes.put(TERMS, Optional.empty());
        return changes;
    }

    /** Returns the changes that drop all assignments, so that the server sends them again. */
    public Map<String, Optional<String>> changesForStartingOver() {
        return changesFor(
                new LinkMessage.Delivery(
                        LinkMessage.Cursor.NONE, true, null, List.of(), List.of(), List.of(), List.of(), 0),
                List.of());
    }

    public static Map<String, Optional<String>> ownershipChanges(
            Collection<String> projects, Collection<String> volumes, boolean own) {
        return Stream.concat(
                        projects.stream().map(name -> PROJECT + name),
                        volumes.stream().map(name -> VOLUME + name))
                .distinct()
                .collect(Collectors.toMap(key -> key, _ -> own ? Optional.of("true") : Optional.<String>empty()));
    }

    public boolean ownsProject(String name) {
        return owned.contains(PROJECT + name);
    }

    public boolean ownsVolume(String name) {
        return owned.contains(VOLUME + name);
    }

    /** Whether the project belongs to the fleet, and this node is still a member. */
    public boolean isFleetProject(String name) {
        return config != null && ownsProject(name);
    }

    public boolean isFleetVolume(String name) {
        return config != null && ownsVolume(name);
    }

    /**
     * Refuses a local user's change to a fleet's project. After the node has left the fleet, such changes are allowed.
     */
    public void refuseIfOwned(String project) {
        if (isFleetProject(project)) {
            throw new RefusedException(
                    ErrorCode.CONFLICT,
                    "Project " + project
                            + " belongs to this node's fleet. Change it there, with --server or a context, or give yours another name.");
        }
    }

    public LinkMessage.Cursor cursor() {
        return cursor;
    }

    public Optional<NodeConfig> config() {
        return Optional.ofNullable(config);
    }

    public void observe(NodeWorkload.Connectivity current) {
        connectivity = current;
    }

    public Duration failureDetectionTime() {
        return FleetSettings.failureDetectionTime(connectivity.heartbeat());
    }

    /** Whether a replica that the fleet last reported as ready is on a node that this one cannot reach. */
    public boolean hasUnreachableReplica(String project) {
        PeerList peerList = peerLists.get(project);
        return peerList != null
                && peerList.places().stream()
                        .anyMatch(place ->
                                place.ready() && connectivity.unreachable().contains(place.node()));
    }

    public NodeWorkload.OverlayInputs overlayInputs() {
        return new NodeWorkload.OverlayInputs(
                config,
                allocations.keySet().stream()
                        .map(InstanceId::project)
                        .filter(this::ownsProject)
                        .collect(Collectors.toCollection(TreeSet::new)),
                List.copyOf(peerLists.values()));
    }

    public Collection<PendingAllocation> all() {
        return allocations.values();
    }

    public Optional<PendingAllocation> find(InstanceId id) {
        return Optional.ofNullable(allocations.get(id));
    }

    /** Returns false if the assignment has changed meanwhile. */
    public boolean advance(PendingAllocation known, UnaryOperator<PendingAllocation> step) {
        PendingAllocation now = allocations.get(known.id());
        if (now == null || !now.stored().equals(known.stored())) {
            return false;
        }
        allocations.put(known.id(), step.apply(now));
        return true;
    }

    Stream<ServiceSpec> specs() {
        return allocations.values().stream()
                .filter(each -> each.assignment().order() != DesiredState.REMOVE)
                .map(each -> each.assignment().spec());
    }

    public long digest() {
        return allocations.values().stream()
                .mapToLong(each -> each.assignment().digest())
                .sum();
    }
}
