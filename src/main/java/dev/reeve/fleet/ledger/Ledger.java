package dev.reeve.fleet.ledger;

import dev.reeve.api.Event;
import dev.reeve.fleet.store.Entry;
import dev.reeve.fleet.store.FleetStore;
import dev.reeve.lifecycle.Goal;
import dev.reeve.lifecycle.Moment;
import dev.reeve.manifest.spec.ServiceSpec;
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
import org.jspecify.annotations.Nullable;

/** All of a fleet's records. One thread owns it. */
public final class Ledger {
    /** The kinds of which a store has some only once its fleet has been used. */
    public static final Set<String> OF_USED_FLEET = Set.of("node", "goal", "secret", "credential");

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

    private <T> Table<T> table(String kind, Class<T> type) {
        return table(kind, type, (_, _, _) -> {});
    }

    private <T> Table<T> table(String kind, Class<T> type, Table.Index<T> index) {
        Table<T> table = new Table<>(kind, type, draft, index);
        tables.put(kind, table);
        return table;
    }

    public Draft draft() {
        return draft;
    }

    public Occupancy occupancy() {
        return occupancy;
    }

    /** Takes what is stored. Whoever stored it has settled it. */
    public void follow(FleetStore.Head head, List<Entry> entries) {
        entries.forEach(entry -> Optional.ofNullable(tables.get(entry.kind())).ifPresent(table -> table.load(entry)));
        if (head.floor() > draft.head().floor()) {
            tables.values().forEach(table -> table.compact(head.floor()));
        }
        draft.begin(head);
        unsettled.clear();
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
                .map(contact -> OptionalLong.of(contact.facts().offer().memoryBytes()))
                .orElse(OptionalLong.empty());
    }

    public boolean isHeard(String node) {
        return presenceOf(node) == Contact.Presence.HEARD;
    }

    /** One that is revoked or removed counts as lost, and one that has yet to connect as silent. */
    public Contact.Presence presenceOf(String node) {
        return isRevoked(node)
                ? Contact.Presence.LOST
                : contacts.find(node).map(Contact::presence).orElse(Contact.Presence.SILENT);
    }

    public boolean isRevoked(String node) {
        return nodes.find(node).map(Enrolled::revoked).orElse(true);
    }

    public ServiceSpec specOf(Allocation allocation) {
        return versions.find(allocation.version()).orElseThrow();
    }

    /** Only one that tells of the allocation as it is now. */
    public Optional<Standing> answerTo(Allocation allocation) {
        return standings.find(allocation.key()).filter(standing -> standing.generation() == allocation.generation());
    }

    public List<String> projects() {
        return goals.all().stream().map(Goal::project).distinct().sorted().toList();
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
        return key.substring(0, key.indexOf('/'));
    }
}
