package dev.reeve.agent.store;

import dev.reeve.base.sql.Database;
import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.List;

/**
 * Copies a store into a new file, row by row. The copy therefore contains no remains of deleted rows, and it succeeds
 * even if the events table is damaged.
 */
final class StoreExport {
    private StoreExport() {}

    /** Writes and syncs a copy with the latest {@code events} events. Returns false if the events are unreadable. */
    static boolean write(Database source, Path target, int events) throws SQLException, IOException {
        StoreFiles.delete(target);
        createLike(source, target);
        boolean hasEvents = true;
        source.update("ATTACH ? AS target", target.toString());
        try {
            source.script("PRAGMA target.journal_mode = MEMORY; PRAGMA target.synchronous = OFF");
            source.transaction("BEGIN", () -> {
                for (String table : tables(source)) {
                    String name = '"' + table.replace("\"", "\"\"") + '"';
                    source.script("INSERT INTO target." + name + " SELECT * FROM main." + name + " WHERE true");
                }
            });
            try {
                source.script("INSERT INTO target.events SELECT * FROM main.events"
                        + " WHERE cursor > (SELECT max(cursor) FROM main.events) - " + events);
            } catch (SQLException failure) {
                if (!Database.isDamage(failure)) {
                    throw failure;
                }
                hasEvents = false;
            }
        } catch (SQLException failure) {
            Files.deleteIfExists(target);
            throw failure;
        } finally {
            source.script("DETACH target");
        }
        try (FileOutputStream output = new FileOutputStream(target.toFile(), true)) {
            output.getFD().sync();
        }
        return hasEvents;
    }

    private static void createLike(Database source, Path target) throws SQLException {
        List<String> schema = source.query(
                "SELECT sql FROM sqlite_schema WHERE sql IS NOT NULL AND name NOT LIKE 'sqlite%' ORDER BY rowid",
                row -> row.getString(1));
        try (Database empty = Database.ofSqlite(target)) {
            empty.script("PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF; BEGIN; " + String.join(";\n", schema)
                    + "; PRAGMA user_version = " + AgentStore.version(source) + "; COMMIT");
        }
    }

    private static List<String> tables(Database source) throws SQLException {
        return source.query(
                "SELECT name FROM main.sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%' AND name != 'events'",
                row -> row.getString(1));
    }
}
