package dev.reeve.server.fleet.store;

import static java.util.Objects.requireNonNull;

import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.Errno;
import dev.reeve.base.sql.Database;
import dev.reeve.base.tls.BearerToken;
import java.io.IOException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One server's connection to the fleet's store. Every writer locks the log's head until it commits. So the log is in
 * commit order, and the lock's holder sees every earlier change.
 */
public final class FleetStore implements AutoCloseable {
    static final int VERSION = 1;
    static final String CHANNEL = "reeve_fleet";

    private static final int KEPT_EVENTS = 200_000;
    private static final int KEPT_AUDIT = 1_000_000;

    /** A frozen server loses the lock, and commits are synchronous whatever the database's default. */
    private static final String POSTGRESQL_SESSION =
            "SET idle_in_transaction_session_timeout = '10s'; SET lock_timeout = '15s'; "
                    + "DO $$ BEGIN PERFORM set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'; END $$";

    private static final String SQLITE_SESSION =
            "PRAGMA busy_timeout = 15000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA temp_store = MEMORY";

    /** Deletions up to {@code floor} are no longer in the log. */
    public record Head(String epoch, long seq, long floor) {
        public static final Head NONE = new Head("", 0, 0);
    }

    /** The entries after a reader's position. If {@code whole} is set, they replace all of the reader's state. */
    public record Tail(Head head, boolean whole, List<StoreEntry> entries) {}

    /** A transaction's additions, and the resulting head. */
    public record Commit(
            Head head, List<StoreEntry> entries, List<JournalTable.Line> events, List<JournalTable.Line> audit) {
        public boolean isEmpty() {
            return entries.isEmpty() && events.isEmpty() && audit.isEmpty();
        }
    }

    private final Database database;
    private final boolean shared;

    private FleetStore(Database database, boolean shared) {
        this.database = database;
        this.shared = shared;
    }

    /** Opens the store, and creates its tables if needed. Refuses a newer format without changing it. */
    public static FleetStore open(StoreAddress address) throws SQLException {
        try {
            if (!address.isShared()) {
                Directories.createPrivate(requireNonNull(address.file().getParent()));
            }
        } catch (IOException failure) {
            throw new SQLException(Errno.explain(failure), failure);
        }
        FleetStore store = new FleetStore(
                address.isShared() ? new Database(address.connect()) : Database.ofSqlite(address.file()),
                address.isShared());
        try {
            store.migrate();
            return store;
        } catch (SQLException failure) {
            store.close();
            throw failure;
        }
    }

    private void migrate() throws SQLException {
        database.script(shared ? POSTGRESQL_SESSION : SQLITE_SESSION);
        String lock = "BEGIN; DO $$ BEGIN PERFORM pg_advisory_xact_lock(hashtext('" + CHANNEL + "')); END $$";
        database.transaction(shared ? lock : "BEGIN IMMEDIATE", () -> {
            database.script("CREATE TABLE IF NOT EXISTS reeve_format (version INTEGER NOT NULL)");
            int version = database.query("SELECT coalesce(max(version), 0) FROM reeve_format", row -> row.getInt(1))
                    .getFirst();
            if (version > VERSION) {
                throw new SQLException("it has format " + version + ", from a newer Reeve; this one reads up to "
                        + VERSION + ". Use the newer version");
            }
            for (int next = version + 1; next <= VERSION; next++) {
                database.script(
                        Database.migration(FleetStore.class, next) + "INSERT INTO reeve_format VALUES (" + next + ")");
            }
            if (version == 0) {
                database.update("INSERT INTO reeve_head VALUES (?, 0, 0)", BearerToken.newId());
            }
        });
    }

    /** Whether the database refused a value, by its SQLSTATE: invalid data, a constraint, or a limit on size. */
    public static boolean isAboutData(SQLException failure) {
        return String.valueOf(failure.getSQLState()).matches("(22|23|54)...");
    }

    public Tail follow(Head known) throws SQLException {
        if (head("").equals(known)) {
            return new Tail(known, false, List.of());
        }
        List<Tail> tail = new ArrayList<>();
        read(() -> tail.add(after(known, head(""))));
        return tail.getFirst();
    }

    /** Runs the work on a consistent snapshot. */
    void read(Database.Work work) throws SQLException {
        database.transaction(shared ? "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY" : "BEGIN", work);
    }

    public interface Writer {
        /** {@code tail} is what others have committed meanwhile. */
        Commit after(Tail tail) throws SQLException;
    }

    /** Returns the new head once it is on disk. */
    public Head write(Head known, Writer writer) throws SQLException {
        List<Head> written = new ArrayList<>();
        locked(head -> {
            Commit commit = writer.after(after(known, head));
            written.add(commit.head());
            if (!commit.isEmpty()) {
                put(commit.entries());
                events().append(commit.events());
                audit().append(commit.audit());
                if (commit.head().floor() > head.floor()) {
                    database.update(
                            "DELETE FROM reeve_records WHERE value IS NULL AND seq > ? AND seq <= ?",
                            head.floor(),
                            commit.head().floor());
                }
                setHead(commit.head());
            }
        });
        return written.getFirst();
    }

    interface Locked {
        void run(Head head) throws SQLException;
    }

    void locked(Locked work) throws SQLException {
        database.transaction(
                shared ? "BEGIN ISOLATION LEVEL READ COMMITTED" : "BEGIN IMMEDIATE",
                () -> work.run(head(shared ? " FOR UPDATE" : "")));
    }

    /** Replaces all records and starts a new epoch, so that every reader reloads. */
    void replaceAll(long seq, List<StoreEntry> entries) throws SQLException {
        database.update("DELETE FROM reeve_records");
        put(entries);
        setHead(new Head(BearerToken.newId(), seq, seq));
    }

    Head head(String suffix) throws SQLException {
        Database.Row<Head> reader = row -> new Head(row.getString(1), row.getLong(2), row.getLong(3));
        return database.query("SELECT * FROM reeve_head" + suffix, reader).getFirst();
    }

    Tail after(Head known, Head head) throws SQLException {
        boolean whole = !head.epoch().equals(known.epoch()) || head.seq() < known.seq() || known.seq() < head.floor();
        if (!whole && head.seq() == known.seq()) {
            return new Tail(head, false, List.of());
        }
        List<StoreEntry> entries = database.query(
                "SELECT * FROM reeve_records WHERE seq > ? ORDER BY seq",
                row -> new StoreEntry(row.getString(1), row.getString(2), row.getLong(3), row.getString(4)),
                whole ? 0L : known.seq());
        return new Tail(head, whole, entries);
    }

    private void put(List<StoreEntry> entries) throws SQLException {
        List<@Nullable Object[]> rows = new ArrayList<>();
        entries.forEach(
                entry -> rows.add(new @Nullable Object[] {entry.kind(), entry.key(), entry.seq(), entry.value()}));
        database.updateAll(
                "INSERT INTO reeve_records VALUES (?, ?, ?, ?) ON CONFLICT (kind, key) DO UPDATE SET seq = excluded.seq, value = excluded.value",
                rows);
    }

    private void setHead(Head head) throws SQLException {
        database.update("UPDATE reeve_head SET epoch = ?, seq = ?, floor = ?", head.epoch(), head.seq(), head.floor());
        if (shared) {
            database.script("NOTIFY " + CHANNEL);
        }
    }

    public JournalTable events() {
        return new JournalTable(database, "reeve_events", KEPT_EVENTS);
    }

    public JournalTable audit() {
        return new JournalTable(database, "reeve_audit", KEPT_AUDIT);
    }

    @Override
    public void close() {
        try {
            database.close();
        } catch (SQLException broken) {
            // The connection is unusable either way.
        }
    }
}
