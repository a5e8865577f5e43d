package dev.reeve.agent.store;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.jspecify.annotations.Nullable;
import org.sqlite.JDBC;

/** A SQLite file with numbered migrations, and statements that take their values as parameters. */
final class Database implements AutoCloseable {
    interface Row<T> {
        T read(ResultSet row) throws SQLException;
    }

    interface Work {
        void run() throws SQLException;
    }

    private final Connection connection;
    private final Map<String, PreparedStatement> statements = new HashMap<>();

    Database(Path file) throws SQLException {
        connection = JDBC.createConnection("jdbc:sqlite:" + file.toUri(), new Properties());
    }

    int version() throws SQLException {
        return query("PRAGMA user_version", row -> row.getInt(1)).getFirst();
    }

    /** Runs {@code N.sql} for each version up to {@code target}, each in a transaction of its own. */
    void migrate(int target) throws SQLException {
        script("PRAGMA journal_mode = WAL; PRAGMA busy_timeout = 2000; PRAGMA temp_store = MEMORY");
        for (int next = version() + 1; next <= target; next++) {
            String migration = resource(next + ".sql") + "PRAGMA user_version = " + next;
            transaction(true, () -> script(migration));
        }
    }

    /** Every transaction outlives a crash of the process. A {@code durable} one outlives a power cut too. */
    void transaction(boolean durable, Work work) throws SQLException {
        script(durable ? "PRAGMA synchronous = FULL; BEGIN IMMEDIATE" : "PRAGMA synchronous = NORMAL; BEGIN IMMEDIATE");
        try {
            work.run();
            script("COMMIT");
        } catch (SQLException failure) {
            abandon(failure);
            throw failure;
        }
    }

    /** The driver closes a statement that failed, and SQLite may have rolled back by itself. */
    private void abandon(SQLException failure) {
        try {
            for (PreparedStatement statement : statements.values()) {
                statement.close();
            }
            script("ROLLBACK");
        } catch (SQLException nothingToUndo) {
            failure.addSuppressed(nothingToUndo);
        } finally {
            statements.clear();
        }
    }

    void update(String sql, @Nullable Object... values) throws SQLException {
        PreparedStatement statement = statements.get(sql);
        if (statement == null) {
            statement = connection.prepareStatement(sql);
            statements.put(sql, statement);
        }
        bind(statement, values);
        statement.execute();
    }

    <T> List<T> query(String sql, Row<T> reader, @Nullable Object... values) throws SQLException {
        List<T> results = new ArrayList<>();
        try (PreparedStatement statement = connection.prepareStatement(sql)) {
            bind(statement, values);
            try (ResultSet rows = statement.executeQuery()) {
                while (rows.next()) {
                    results.add(reader.read(rows));
                }
            }
        }
        return results;
    }

    private static void bind(PreparedStatement statement, @Nullable Object... values) throws SQLException {
        for (int i = 0; i < values.length; i++) {
            statement.setObject(i + 1, values[i]);
        }
    }

    private void script(String sql) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.executeUpdate(sql);
        }
    }

    private static String resource(String name) {
        try (InputStream input = requireNonNull(Database.class.getResourceAsStream(name))) {
            return new String(input.readAllBytes(), UTF_8);
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }

    @Override
    public void close() throws SQLException {
        connection.close();
    }
}
