package dev.reeve.agent.store;

import dev.reeve.agent.preflight.Reservation;
import dev.reeve.base.json.Json;
import dev.reeve.base.sql.Database;
import dev.reeve.core.lifecycle.Goal;
import dev.reeve.core.lifecycle.ServiceId;
import dev.reeve.core.lifecycle.StoredInstance;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;

/** Goals, what instances remember, secrets and events. */
public final class AgentStore implements AutoCloseable {
    static final int VERSION = 6;

    /** Every transaction outlives a crash of the process. One that begins so outlives a power cut too. */
    static final String DURABLY = "PRAGMA synchronous = FULL; BEGIN IMMEDIATE";

    private static final String QUICKLY = "PRAGMA synchronous = NORMAL; BEGIN IMMEDIATE";
    private static final int FIRST_WITH_CLAIMS = 2;

    /** {@code bootId} is empty if services were never booted, or were halted. */
    public record Contents(
            String bootId,
            List<Goal> goals,
            List<StoredInstance> memories,
            List<Reservation> claims,
            Map<String, Integer> boots,
            Map<String, String> fleet) {}

    private final Path file;
    private final Database database;
    private final EventTable events;
    private @Nullable StoreGuard guard;

    private AgentStore(Path file, Database database) {
        this.file = file;
        this.database = database;
        this.events = new EventTable(database);
    }

    /** Refuses a file of a newer format, untouched. */
    public static AgentStore open(Path file) throws IOException {
        try {
            Database database = Database.ofSqlite(file);
            try {
                refuseNewer(file, version(database));
                migrate(database, VERSION);
            } catch (SQLException | IOException failure) {
                database.close();
                throw failure;
            }
            return new AgentStore(file, database);
        } catch (SQLException failure) {
            throw failed("open", file, failure);
        }
    }

    static void refuseNewer(Path file, int version) throws IOException {
        if (version > VERSION) {
            throw new IOException(file + " has format " + version + ", from a newer Reeve; this one reads up to "
                    + VERSION + ". Use the newer version");
        }
    }

    /**
     * Puts an agent's store under a {@link StoreGuard}. Call it once the store has loaded, and before the first change.
     *
     * @param ownsState whether no other agent can have started in the store's directory
     * @param doubt is called on another thread when {@link StoreGuard#check} is due
     */
    public void protect(BooleanSupplier ownsState, Runnable doubt) throws IOException {
        try {
            guard = new StoreGuard(new StoreFiles(file), database, ownsState, doubt);
            guard.start();
        } catch (SQLException failure) {
            throw failed("open", file, failure);
        }
    }

    /** Empty until it is protected. */
    public Optional<StoreGuard> guard() {
        return Optional.ofNullable(guard);
    }

    /** Throws unless the rows can be parsed. In an earlier format, which may lack tables, only goals and instances. */
    static void parseRows(Path file, Database database) throws IOException, SQLException {
        if (version(database) == VERSION) {
            Contents _ = new AgentStore(file, database).load();
        } else {
            var _ = database.query("SELECT goal FROM goals", row -> Json.read(row.getString(1), Goal.class));
            var _ = database.query(
                    "SELECT memory FROM instances", row -> Json.read(row.getString(1), StoredInstance.class));
        }
    }

    static int version(Database database) throws SQLException {
        return database.query("PRAGMA user_version", row -> row.getInt(1)).getFirst();
    }

    /** Each version has a transaction of its own. */
    static void migrate(Database database, int target) throws SQLException {
        database.script("PRAGMA journal_mode = WAL; PRAGMA busy_timeout = 2000; PRAGMA temp_store = MEMORY");
        for (int next = version(database) + 1; next <= target; next++) {
            String migration = Database.migration(AgentStore.class, next) + "PRAGMA user_version = " + next;
            database.transaction(DURABLY, () -> database.script(migration));
        }
    }

    /** For when no agent runs. It changes nothing, whatever the file's format. */
    public static List<Reservation> claimsIn(Path file) throws IOException {
        if (Files.notExists(file) || Files.size(file) == 0) { // SQLite would delete the log of an empty file
            return List.of();
        }
        try (Database database = Database.readOnlySqlite(file)) {
            return version(database) < FIRST_WITH_CLAIMS || version(database) > VERSION ? List.of() : claims(database);
        } catch (SQLException | JacksonException failure) {
            throw failed("read", file, failure);
        }
    }

    private static List<Reservation> claims(Database database) throws SQLException {
        return database.query("SELECT claim FROM claims", row -> Json.read(row.getString(1), Reservation.class));
    }

    public Contents load() throws IOException {
        try {
            return new Contents(
                    String.join(
                            "", database.query("SELECT value FROM facts WHERE name = 'boot'", row -> row.getString(1))),
                    database.query("SELECT goal FROM goals", row -> Json.read(row.getString(1), Goal.class)),
                    database.query(
                            "SELECT memory FROM instances", row -> Json.read(row.getString(1), StoredInstance.class)),
                    claims(database),
                    database.query("SELECT * FROM boots", row -> Map.entry(row.getString(1), row.getInt(2))).stream()
                            .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue)),
                    database.query("SELECT * FROM fleet", row -> Map.entry(row.getString(1), row.getString(2))).stream()
                            .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue)));
        } catch (SQLException | JacksonException failure) {
            throw failed("read", file, failure);
        }
    }

    /** The JSON of each project's declaration of routes. */
    public List<String> routes() throws IOException {
        try {
            return database.query("SELECT declaration FROM routes", row -> row.getString(1));
        } catch (SQLException failure) {
            throw failed("read", file, failure);
        }
    }

    /** Stores and empties the batch. */
    public void save(WriteBatch batch) throws IOException {
        commit(false, List.of(batch));
    }

    /** Stores a command's intent after what was pending, all or nothing, and waits for the disk. */
    public void saveDurably(WriteBatch pending, WriteBatch intent) throws IOException {
        commit(true, List.of(pending, intent));
    }

    private void commit(boolean durable, List<WriteBatch> batches) throws IOException {
        try {
            String begin = durable ? DURABLY : QUICKLY;
            Database.Work work = () -> {
                for (WriteBatch batch : batches) {
                    write(batch);
                }
            };
            if (guard == null) {
                database.transaction(begin, work);
            } else {
                guard.commit(begin, durable, durable || batches.stream().anyMatch(WriteBatch::hasIntent), work);
            }
            batches.forEach(WriteBatch::clear);
        } catch (SQLException failure) {
            throw failed("write to", file, failure);
        }
    }

    private void write(WriteBatch batch) throws SQLException {
        for (Map.Entry<ServiceId, Optional<Goal>> goal : batch.goals.entrySet()) {
            ServiceId id = goal.getKey();
            if (goal.getValue().isPresent()) {
                database.update(
                        "REPLACE INTO goals VALUES (?, ?, ?)",
                        id.project(),
                        id.name(),
                        Json.write(goal.getValue().get()));
            } else {
                database.update("DELETE FROM goals WHERE project = ? AND service = ?", id.project(), id.name());
            }
        }
        writeRows("instances", "id", batch.memories, Json::write);
        writeRows("claims", "id", batch.claims, Json::write);
        writeRows("fleet", "key", batch.fleet, json -> json);
        writeRows("owners", "project", batch.owners, Json::write);
        writeRows("deletions", "project", batch.deletions, Instant::toString);
        writeRows("routes", "project", batch.routes, json -> json);
        for (Map.Entry<String, OptionalInt> boot : batch.boots.entrySet()) {
            if (boot.getValue().isPresent()) {
                database.update(
                        "REPLACE INTO boots VALUES (?, ?)",
                        boot.getKey(),
                        boot.getValue().getAsInt());
            } else {
                database.update("DELETE FROM boots WHERE project = ?", boot.getKey());
            }
        }
        if (batch.bootId != null) {
            database.update("REPLACE INTO facts VALUES ('boot', ?)", batch.bootId);
        }
        secrets().write(batch);
        events.append(batch);
    }

    private <K, T> void writeRows(String table, String key, Map<K, Optional<T>> rows, Function<T, String> json)
            throws SQLException {
        for (Map.Entry<K, Optional<T>> row : rows.entrySet()) {
            if (row.getValue().isPresent()) {
                database.update(
                        "REPLACE INTO " + table + " VALUES (?, ?)",
                        row.getKey().toString(),
                        json.apply(row.getValue().get()));
            } else {
                database.update(
                        "DELETE FROM " + table + " WHERE " + key + " = ?",
                        row.getKey().toString());
            }
        }
    }

    public OwnerTable owners() {
        return new OwnerTable(database);
    }

    public SecretTable secrets() {
        return new SecretTable(database);
    }

    public EventTable events() {
        return events;
    }

    static IOException failed(String verb, Path file, Exception cause) {
        String fault = "cannot " + verb + " " + file + ": "
                + (cause instanceof JacksonException ? "a row is damaged" : Database.reason(cause));
        return cause instanceof SQLException sql && !Database.isDamage(sql)
                ? new IOException(fault, cause)
                : new UnusableStoreException(fault, cause);
    }

    @Override
    public void close() throws IOException {
        try (database) {
            if (guard != null) {
                guard.close();
            }
        } catch (SQLException failure) {
            throw failed("close", file, failure);
        }
    }
}
