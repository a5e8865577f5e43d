package dev.reeve.fleet.ledger;

import dev.reeve.api.Event;
import dev.reeve.fleet.store.Entry;
import dev.reeve.fleet.store.FleetStore;
import dev.reeve.lifecycle.Goal;
import dev.reeve.lifecycle.Moment;
import dev.reeve.lifecycle.RefusedException;
import dev.reeve.manifest.ProjectOutline;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.manifest.spec.Values;
import dev.reeve.wire.Roster;
import dev.reeve.wire.Standing;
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

    private final Draft draft = new Draft();
    private final Map<String, Table<?>> tables = new HashMap<>();
    private final Occupancy occupancy = new Occupancy(this::capacityOf);
    private final Set<String> unsettled = new LinkedHashSet<>();
    private final Set<String> hindered = new HashSet<>();
    private final Set<String> stirred = new HashSet<>();
    private final Map<String, Moment> alarms = new HashMap<>();

    public final Table<Enrolled> nodes = table("node", Enrolled.class, (name, _, _) -> nodeChanged(name));
    public final Table<Contact> contacts = table("contact", Contact.class, (name, _, _) -> nodeChanged(name));
    public final Table<Long> eventCursors = table("event_cursor", Long.class);
    public final Table<String> dismissed = table("dismissed", String.class);
    public final Table<Records.JoinToken> tokens = table("token", Records.JoinToken.class);
    public final Table<Records.Applicant> applicants = table("applicant", Records.Applicant.class);
    public final Table<Records.Credential> credentials = table("credential", Records.Credential.class);
    public final Table<Long> servers = table("server", Long.class);
    public final Table<Records.Authorities> authorities =
            table("authority", Records.Authorities.class, (_, _, _) -> stirAll());
    public final Table<Records.SealedSecret> secrets = table("secret", Records.SealedSecret.class);
    public final Table<Records.VolumeHome> volumes =
            table("volume", Records.VolumeHome.class, (_, _, _) -> unsettled.addAll(hindered));
    public final Table<Goal> goals = table("goal", Goal.class, (key, _, _) -> unsettled.add(first(key)));
    public final Table<ServiceSpec> versions = table("version", ServiceSpec.class);
    public final Table<Allocation> allocations = table("allocation", Allocation.class, this::allocationChanged);
    public final Table<Standing> standings =
            table("standing", Standing.class, (key, _, _) -> unsettled.add(first(key)));
    public final Table<Roster> rosters = table("roster", Roster.class, (project, _, _) -> rosterChanged(project));
    public final Table<Records.Obstacles> obstacles =
            table("obstacles", Records.Obstacles.class, this::obstaclesChanged);
    public final Table<Records.Timing> timings = table("timing", Records.Timing.class, this::timingChanged);
    public final Table<Records.Booting> boots = table("boot", Records.Booting.class);

    /** By {@code PROJECT/NODE}, each node that may have logs or data of a project. */
    public final Table<String> traces = table("trace", String.class);

    /** By project, the manifest that last brought it up. It lasts until the project's data is deleted. */
    public final Table<ProjectOutline> owners = table("owner", ProjectOutline.class);

    /** By project, until when a server that deletes its data keeps {@code up} away. */
    public final Table<Moment> deletions = table("deletion", Moment.class);

    private <T> Table<T> table(String kind, Class<T> type) {
        return table(kind, type, (_, _, _) -> {});
    }

    private <T> Table<T> table(String kind, Class<T> type, Table.Index<T> index) {
        Table<T> table = new Table<>(
                kind,
                type,
                IRREPLACEABLE.contains(kind) ? Table.OnDamage.REFUSE : Table.OnDamage.DISCARD,
                draft,
                index);
        tables.put(kind, table);
        return table;
    }

    public Draft draft() {
        return draft;
    }

    public Occupancy occupancy() {
        return occupancy;
    }

    /** Takes what is stored. Whoever stored it has settled it, unless some of it is damaged. */
    public void follow(FleetStore.Head head, List<Entry> entries) {
        boolean whole = true;
        for (Entry entry : entries) {
            Table<?> table = tables.get(entry.kind());
            whole &= table == null || table.load(entry);
        }
        if (head.floor() > draft.head().floor()) {
            tables.values().forEach(table -> table.compact(head.floor()));
        }
        draft.begin(head);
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
        tables.values().forEach(Table::dropDiscarded);
    }

    /** Why a project could not be scheduled when that was last tried. */
    public Optional<String> faultOf(String project) {
        return timings.find(project).map(Records.Timing::fault);
    }

    /** The projects that a command has changed since the mark. */
    public List<String> commandedSince(Draft.Mark mark) {
        return Stream.concat(draft.keysChanged(goals, mark).map(Ledger::first), draft.keysChanged(obstacles, mark))
                .distinct()
                .toList();
    }

    /** The projects whose allocations may have to change. */
    public Set<String> unsettled() {
        return unsettled;
    }

    /** By project. */
    public Map<String, Moment> alarms() {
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
        return presenceOf(node) == Contact.Presence.HEARD;
    }

    /** One that is revoked or removed counts as lost, and one that has yet to connect or is damaged as silent. */
    public Contact.Presence presenceOf(String node) {
        if (nodes.damaged().contains(node)) {
            return Contact.Presence.SILENT;
        }
        return isRevoked(node)
                ? Contact.Presence.LOST
                : contacts.find(node).map(Contact::presence).orElse(Contact.Presence.SILENT);
    }

    public boolean isRevoked(String node) {
        return !nodes.damaged().contains(node)
                && nodes.find(node).map(Enrolled::revoked).orElse(true);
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
                            new Standing(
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
                        RefusedException.Kind.UNAVAILABLE,
                        "The stored record of the version " + Values.quote(allocation.version()) + " is missing."));
    }

    /** Only one that tells of the allocation as it is now. */
    public Optional<Standing> answerTo(Allocation allocation) {
        return standings.find(allocation.key()).filter(standing -> standing.generation() == allocation.generation());
    }

    public List<String> projects() {
        return goals.keys("").stream().map(Ledger::first).distinct().sorted().toList();
    }

    public void announce(String node, String message, Moment now) {
        draft.add(Event.about(null, 0, Instant.ofEpochMilli(now.millis()), Event.Type.NODE_CHANGED, message)
                .at(0, node));
    }

    private void nodeChanged(String name) {
        occupancy.rank(name);
        occupancy.on(name).forEach(allocation -> unsettled.add(allocation.id().project()));
        unsettled.addAll(hindered);
        stirred.add(name);
    }

    private void allocationChanged(String key, @Nullable Allocation before, Table.@Nullable Row<Allocation> row) {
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
            String project, Records.@Nullable Obstacles before, Table.@Nullable Row<Records.Obstacles> row) {
        if (row == null || row.value() == null) {
            hindered.remove(project);
        } else {
            hindered.add(project);
        }
    }

    private void timingChanged(
            String project, Records.@Nullable Timing before, Table.@Nullable Row<Records.Timing> row) {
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
