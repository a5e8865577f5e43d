package dev.reeve.base.sql;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.reeve.base.archive.BundledFiles;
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
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.sqlite.JDBC;
import org.sqlite.SQLiteConfig;
import org.sqlite.SQLiteErrorCode;

/** A connection whose statements take their values as parameters. One thread uses it at a time. */
public final class Database implements AutoCloseable {
    public interface Row<T> {
        T read(ResultSet row) throws SQLException;
    }

    public interface Work {
        void run() throws SQLException;
    }

    public interface Replacement {
        void run() throws IOException;
    }

    private Connection connection;
    private final Map<String, PreparedStatement> statements = new HashMap<>();

    public Database(Connection connection) {
        this.connection = connection;
    }

    public static Database ofSqlite(Path file) throws SQLException {
        return new Database(connect(file, new SQLiteConfig()));
    }

    /** Fails if there is no such file. */
    public static Database readOnlySqlite(Path file) throws SQLException {
        SQLiteConfig settings = new SQLiteConfig();
        settings.setReadOnly(true);
        return new Database(connect(file, settings));
    }

    private static Connection connect(Path file, SQLiteConfig settings) throws SQLException {
        settings.setGetGeneratedKeys(false); // which would follow each insert with a query
        return JDBC.createConnection("jdbc:sqlite:" + file.toUri(), settings.toProperties());
    }

    /** Closes the connection, lets {@code replacement} put another file in place, and connects to that. */
    public void reopenSqlite(Path file, Replacement replacement) throws SQLException, IOException {
        statements.clear();
        connection.close();
        replacement.run();
        connection = connect(file, new SQLiteConfig());
    }

    /** Whether SQLite blames the contents of the file, and not the machine. A missing table is a plain error to it. */
    public static boolean isDamage(SQLException failure) {
        return Stream.of(
                        SQLiteErrorCode.SQLITE_ERROR,
                        SQLiteErrorCode.SQLITE_CORRUPT,
                        SQLiteErrorCode.SQLITE_CONSTRAINT,
                        SQLiteErrorCode.SQLITE_NOTADB)
                .anyMatch(code -> code.code == failure.getErrorCode());
    }

    /** {@code begin} is the script that opens it. */
    public void transaction(String begin, Work work) throws SQLException {
        script(begin);
        try {
            work.run();
            script("COMMIT");
        } catch (SQLException | RuntimeException failure) {
            abandon(failure);
            throw failure;
        }
    }

    /** SQLite's driver closes a statement that failed, and SQLite may have rolled back by itself. */
    private void abandon(Exception failure) {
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

    public void update(String sql, @Nullable Object... values) throws SQLException {
        PreparedStatement statement = prepared(sql);
        try {
            bind(statement, values);
            statement.execute();
        } catch (SQLException failure) {
            statements.remove(sql); // SQLite's driver may have closed it
            statement.close();
            throw failure;
        }
    }

    /** Once for each row of values, with no wait for the server between them. */
    public void updateAll(String sql, List<@Nullable Object[]> rows) throws SQLException {
        PreparedStatement statement = prepared(sql);
        for (@Nullable Object[] values : rows) {
            bind(statement, values);
            statement.addBatch();
        }
        statement.executeBatch();
    }

    private PreparedStatement prepared(String sql) throws SQLException {
        PreparedStatement statement = statements.get(sql);
        if (statement == null) {
            statement = connection.prepareStatement(sql);
            statements.put(sql, statement);
        }
        return statement;
    }

    public <T> List<T> query(String sql, Row<T> reader, @Nullable Object... values) throws SQLException {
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

    public void script(String sql) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.executeUpdate(sql);
        }
    }

    /** The script that brings a store to a version, which lies beside its class. */
    public static String migration(Class<?> store, int version) {
            return BundledFiles.read(store, version + ".sql");
    }

    @Override
    public void close() throws SQLException {
        connection.close();
    }

    /** SQLite's messages read "[CODE] what the code means (what happened)". */
    public static String reason(Exception failure) {
        return String.valueOf(failure.getMessage()).replaceFirst("(?s)^\\[SQLITE_\\w+] .*\\((.*)\\)$", "$1");
    }
}
