package dev.reeve.server.fleet.ledger;

import dev.reeve.api.Event;
import dev.reeve.api.FleetRecords;
import dev.reeve.base.json.Json;
import dev.reeve.server.fleet.store.FleetStore;
import dev.reeve.server.fleet.store.JournalTable;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** The ledger's uncommitted changes. */
public final class PendingWrites {
    record Change(LedgerTable<?> table, String key, Runnable undo) {}

    /** A savepoint for {@link #undo}. */
    public record Mark(int changes, int events, int audit) {
        public static final Mark START = new Mark(0, 0, 0);
    }

    private record RowKey(LedgerTable<?> table, String key) {}

    private final List<Change> changes = new ArrayList<>();
    private final List<Event> events = new ArrayList<>();
    private final List<FleetRecords.AuditRecord> audit = new ArrayList<>();
    private FleetStore.Head head = FleetStore.Head.NONE;

    /** Returns the position in the log that the committed state corresponds to. */
    public FleetStore.Head head() {
        return head;
    }

    /** Returns this transaction's sequence number. */
    public long seq() {
        return head.seq() + 1;
    }

    void add(Change change) {
        changes.add(change);
    }

    public void add(Event event) {
        events.add(event);
    }

    public void add(FleetRecords.AuditRecord record) {
        audit.add(record);
    }

    public Mark mark() {
        return new Mark(changes.size(), events.size(), audit.size());
    }

    Stream<String> keysChanged(LedgerTable<?> table, Mark mark) {
        return changes.subList(mark.changes(), changes.size()).stream()
                .filter(change -> change.table().equals(table))
                .map(Change::key);
    }

    public void undo(Mark mark) {
        while (changes.size() > mark.changes()) {
            changes.removeLast().undo().run();
        }
        events.subList(mark.events(), events.size()).clear();
        audit.subList(mark.audit(), audit.size()).clear();
    }

    /** Deletions are kept for at least {@code logLength} transactions. */
    public FleetStore.Commit commit(int logLength) {
        long floor = seq() - head.floor() > 2L * logLength ? seq() - logLength : head.floor();
        return new FleetStore.Commit(
                mark().equals(Mark.START) ? head : new FleetStore.Head(head.epoch(), seq(), floor),
                changes.stream()
                        .map(change -> new RowKey(change.table(), change.key()))
                        .distinct()
                        .map(row -> row.table().entry(row.key()))
                        .toList(),
                events.stream()
                        .map(event -> new JournalTable.Line(0, event.project(), event.service(), Json.write(event)))
                        .toList(),
                audit.stream()
                        .map(record -> new JournalTable.Line(0, null, null, Json.write(record)))
                        .toList());
    }

    void begin(FleetStore.Head stored) {
        head = stored;
        changes.clear();
        events.clear();
        audit.clear();
    }
}
