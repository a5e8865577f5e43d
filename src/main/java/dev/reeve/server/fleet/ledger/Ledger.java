package dev.reeve.server.fleet.ledger;

import dev.reeve.api.Event;
import dev.reeve.api.wire.AllocationStatus;
import dev.reeve.api.wire.PeerList;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.value.Values;
import dev.reeve.core.lifecycle.Goal;
import dev.reeve.core.lifecycle.MonotonicTime;
import dev.reeve.manifest.ProjectOutline;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.server.fleet.store.FleetStore;
import dev.reeve.server.fleet.store.StoreEntry;
import java.time.Instant;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** All of a fleet's records. One thread owns it. */
public final class Ledger {
    /** The kinds of which a store has some only once its fleet has been used. */
    public static final Set<String> OF_USED_FLEET = Set.of("node", "goal", "secret", "credential");

    /** The kinds that nothing can make again, and whose absence would do harm. */
    private static final Set<String> IRREPLACEABLE =
            Set.of("node", "dismissed", "authority", "secret", "volume", "goal", "version", "allocation");

    /** The generation of a standing that dates from before its node was lost. No allocation has it. */
    static final long OUTDATED = -1;

    private final PendingWrites pendingWrites = new PendingWrites();
    private final Map<String, LedgerTable<?>> tables = new HashMap<>();
    private final NodeUsageIndex occupancy = new NodeUsageIndex(this::capacityOf);
    private final Set<String> unsettled = new LinkedHashSet<>();
    private final Set<String> hindered = new HashSet<>();
    private final Set<String> stirred = new HashSet<>();
    private final Map<String, MonotonicTime> alarms = new HashMap<>();

    public final LedgerTable<EnrolledNode> nodes = table("node", EnrolledNode.class, (name, _, _) -> nodeChanged(name));
    public final LedgerTable<NodeConnection> contacts =
            table("contact", NodeConnection.class, (name, _, _) -> nodeChanged(name));
    public final LedgerTable<Long> eventCursors = table("event_cursor", Long.class);
    public final LedgerTable<String> dismissed = table("dismissed", String.class);
    public final LedgerTable<LedgerRecords.JoinToken> tokens = table("token", LedgerRecords.JoinToken.class);
    public final LedgerTable<LedgerRecords.Applicant> applicants = table("applicant", LedgerRecords.Applicant.class);
    public final LedgerTable<LedgerRecords.Credential> credentials =
            table("credential", LedgerRecords.Credential.class);
    public final LedgerTable<Long> servers = table("server", Long.class);
    public final LedgerTable<LedgerRecords.Authorities> authorities =
            table("authority", LedgerRecords.Authorities.class, (_, _, _) -> stirAll());
    public final LedgerTable<LedgerRecords.SealedSecret> secrets = table("secret", LedgerRecords.SealedSecret.class);
    public final LedgerTable<LedgerRecords.VolumeHome> volumes =
            table("volume", LedgerRecords.VolumeHome.class, (_, _, _) -> unsettled.addAll(hindered));
    public final LedgerTable<Goal> goals = table("goal", Goal.class, (key, _, _) -> unsettled.add(first(key)));
    public final LedgerTable<ServiceSpec> versions = table("version", ServiceSpec.class);
    public final LedgerTable<Allocation> allocations = table("allocation", Allocation.class, this::allocationChanged);
    public final LedgerTable<AllocationStatus> standings =
            table("standing", AllocationStatus.class, (key, _, _) -> unsettled.add(first(key)));
    public final LedgerTable<PeerList> rosters =
            table("roster", PeerList.class, (project, _, _) -> rosterChanged(project));
    public final LedgerTable<LedgerRecords.Obstacles> obstacles =
            table("obstacles", LedgerRecords.Obstacles.class, this::obstaclesChanged);
    public final LedgerTable<LedgerRecords.Timing> timings =
            table("timing", LedgerRecords.Timing.class, this::timingChanged);
    public final LedgerTable<LedgerRecords.Booting> boots = table("boot", LedgerRecords.Booting.class);

    /** By {@code PROJECT/NODE}, each node that may have logs or data of a project. */
    public final LedgerTable<String> traces = table("trace", String.class);

    /** By project, the manifest that last brought it up. It lasts until the project's data is deleted. */
    public final LedgerTable<ProjectOutline> owners = table("owner", ProjectOutline.class);

    /** By project, until when a server that deletes its data keeps {@code up} away. */
    public final LedgerTable<MonotonicTime> deletions = table("deletion", MonotonicTime.class);

    private <T> LedgerTable<T> table(String kind, Class<T> type) {
        return table(kind, type, (_, _, _) -> {});
    }

    private <T> LedgerTable<T> table(String kind, Class<T> type, LedgerTable.Index<T> index) {
        LedgerTable<T> table = new LedgerTable<>(
                kind,
                type,
                IRREPLACEABLE.contains(kind) ? LedgerTable.OnDamage.REFUSE : LedgerTable.OnDamage.DISCARD,
                pendingWrites,
                index);
        tables.put(kind, table);
        return table;
    }

    public PendingWrites pendingWrites() {
        return pendingWrites;
    }

    public NodeUsageIndex occupancy() {
        return occupancy;
    }

    /** Takes what is stored. Whoever stored it has settled it, unless some of it is damaged. */
    public void follow(FleetStore.Head head, List<StoreEntry> entries) {
        boolean whole = true;
        for (StoreEntry entry : entries) {
            LedgerTable<?> table = tables.get(entry.kind());
            whole &= table == null || table.load(entry);
        }
        if (head.floor() > pendingWrites.head().floor()) {
            tables.values().forEach(table -> table.compact(head.floor()));
        }
        pendingWrites.begin(head);
        unsettled.clear();
        if (!whole) {
            unsettled.addAll(projects());
        }
    }

    /** A sentence for each stored record that cannot be read. */
    public List<String> damage() {
        return tables.values().stream()
                .flatMap(table -> table.damaged().stream().map(table::describeDamage))
                .sorted()
                .toList();
    }

    /** Deletes the damaged records that the fleet can do without. */
    public void dropDiscarded() {
        tables.values().forEach(LedgerTable::dropDiscarded);
    }

    /** Why a project could not be scheduled when that was last tried. */
    public Optional<String> faultOf(String project) {
        return timings.find(project).map(LedgerRecords.Timing::fault);
    }

    /** The projects that a command has changed since the mark. */
    public List<String> commandedSince(PendingWrites.Mark mark) {
        return Stream.concat(
                        pendingWrites.keysChanged(goals, mark).map(Ledger::first),
                        pendingWrites.keysChanged(obstacles, mark))
                .distinct()
                .toList();
    }

    /** The projects whose allocations may have to change. */
    public Set<String> unsettled() {
        return unsettled;
    }

    /** By project. */
    public Map<String, MonotonicTime> alarms() {
        return Collections.unmodifiableMap(alarms);
    }

    /** The nodes that may have something to be told since this was last asked. */
    public Set<String> takeStirred() {
        Set<String> taken = Set.copyOf(stirred);
        stirred.clear();
        return taken;
    }

    /** What the fleet may allocate there; empty for a node that has never connected. */
    public OptionalLong capacityOf(String node) {
        return contacts.find(node)
                .filter(_ -> !nodes.damaged().contains(node))
                .map(contact -> OptionalLong.of(contact.facts().offer().memoryBytes()))
                .orElse(OptionalLong.empty());
    }

    public boolean isHeard(String node) {
        return presenceOf(node) == NodeConnection.Presence.HEARD;
    }

    /** One that is revoked or removed counts as lost, and one that has yet to connect or is damaged as silent. */
    public NodeConnection.Presence presenceOf(String node) {
        if (nodes.damaged().contains(node)) {
            return NodeConnection.Presence.SILENT;
        }
        return isRevoked(node)
                ? NodeConnection.Presence.LOST
                : contacts.find(node).map(NodeConnection::presence).orElse(NodeConnection.Presence.SILENT);
    }

    public boolean isRevoked(String node) {
        return !nodes.damaged().contains(node)
                && nodes.find(node).map(EnrolledNode::revoked).orElse(true);
    }

    public boolean isRemoved(String node) {
        return !nodes.damaged().contains(node) && nodes.find(node).isEmpty();
    }

    /** For a lost node that is back. It may have rebooted, so nothing there is ready until it says so again. */
    public void outdateStandings(String node) {
        for (Allocation allocation : occupancy.on(node)) {
            standings
                    .find(allocation.key())
                    .filter(said -> said.sighting().isUp())
                    .ifPresent(said -> standings.put(
                            allocation.key(),
                            new AllocationStatus(
                                    said.id(),
                                    OUTDATED,
                                    said.sighting(),
                                    said.gone(),
                                    said.refusal(),
                                    said.serving(),
                                    said.addresses(),
                                    said.volumes())));
        }
    }

    public ServiceSpec specOf(Allocation allocation) {
        return versions.find(allocation.version())
                .orElseThrow(() -> new RefusedException(
                        ErrorCode.UNAVAILABLE,
                        "The stored record of the version " + Values.quote(allocation.version()) + " is missing."));
    }

    /** Only one that tells of the allocation as it is now. */
    public Optional<AllocationStatus> answerTo(Allocation allocation) {
        return standings.find(allocation.key()).filter(status -> status.generation() == allocation.generation());
    }

    public List<String> projects() {
        return goals.keys("").stream().map(Ledger::first).distinct().sorted().toList();
    }

    public void announce(String node, String message, MonotonicTime now) {
        pendingWrites.add(Event.about(null, 0, Instant.ofEpochMilli(now.millis()), Event.Type.NODE_CHANGED, message)
                .at(0, node));
    }

    private void nodeChanged(String name) {
        occupancy.rank(name);
        occupancy.on(name).forEach(allocation -> unsettled.add(allocation.id().project()));
        unsettled.addAll(hindered);
        stirred.add(name);
    }

    private void allocationChanged(String key, @Nullable Allocation before, LedgerTable.@Nullable Row<Allocation> row) {
        String node = key.substring(key.lastIndexOf('/') + 1);
        Allocation now = row == null ? null : row.value();
        occupancy.see(node, key, before, row);
        stirred.add(node);
        unsettled.add(first(key));
        if (before != null && (now == null || !now.hold().and(before.hold()).equals(now.hold()))) {
            unsettled.addAll(hindered);
        }
    }

    private void rosterChanged(String project) {
        allocations.under(project + "/").forEach(allocation -> stirred.add(allocation.node()));
    }

    private void stirAll() {
        stirred.addAll(nodes.keys(""));
    }

    private void obstaclesChanged(
            String project,
            LedgerRecords.@Nullable Obstacles before,
            LedgerTable.@Nullable Row<LedgerRecords.Obstacles> row) {
        if (row == null || row.value() == null) {
            hindered.remove(project);
        } else {
            hindered.add(project);
        }
    }

    private void timingChanged(
            String project,
            LedgerRecords.@Nullable Timing before,
            LedgerTable.@Nullable Row<LedgerRecords.Timing> row) {
        alarms.compute(
                project,
                (_, _) ->
                        row == null || row.value() == null ? null : row.value().alarm());
    }

    private static String first(String key) {
        int slash = key.indexOf('/');
        return slash < 0 ? key : key.substring(0, slash);
    }
}
