package dev.reeve.agent.store;

import dev.reeve.base.sql.Database;
import java.io.IOException;
import java.sql.SQLException;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Stores the encrypted versions of secrets. */
public final class SecretTable {
    public record Version(String name, long number) {}

    public record Entry(Version version, Instant created) {}

    private final Database database;

    SecretTable(Database database) {
        this.database = database;
    }

    /** Returns all versions, sorted by name and then oldest first. */
    public List<Entry> entries() throws IOException {
        return query(
                "SELECT name, version, created FROM secrets ORDER BY name, version",
                row -> new Entry(new Version(row.getString(1), row.getLong(2)), Instant.ofEpochMilli(row.getLong(3))));
    }

    public List<Version> versions() throws IOException {
        return entries().stream().map(Entry::version).toList();
    }

    public List<String> names() throws IOException {
        return query("SELECT DISTINCT name FROM secrets ORDER BY name", row -> row.getString(1));
    }

    /** Returns the latest version number, or 0 if the secret does not exist. */
    public long latest(String name) throws IOException {
        return query("SELECT coalesce(max(version), 0) FROM secrets WHERE name = ?", row -> row.getLong(1), name)
                .getFirst();
    }

    public byte[] sealed(Version version) throws IOException {
        String sql = "SELECT sealed FROM secrets WHERE name = ? AND version = ?";
        return query(sql, row -> row.getBytes(1), version.name(), version.number()).stream()
                .findFirst()
                .orElseThrow(() -> new IOException(
                        "version " + version.number() + " of the secret " + version.name() + " is not in the store"));
    }

    void write(WriteBatch batch) throws SQLException {
        for (Map.Entry<Version, Optional<byte[]>> secret : batch.secrets.entrySet()) {
            String name = secret.getKey().name();
            long number = secret.getKey().number();
            if (secret.getValue().isPresent()) {
                byte[] sealed = secret.getValue().get();
                database.update(
                        "INSERT INTO secrets VALUES (?, ?, ?, ?)", name, number, System.currentTimeMillis(), sealed);
            } else {
                database.update("DELETE FROM secrets WHERE name = ? AND version = ?", name, number);
            }
        }
    }

    private <T> List<T> query(String sql, Database.Row<T> reader, Object... values) throws IOException {
        try {
            return database.query(sql, reader, values);
        } catch (SQLException failure) {
            throw new IOException("cannot read the secrets: " + failure.getMessage(), failure);
        }
    }
}
