package dev.reeve.base.sql;

import dev.reeve.base.archive.BundledFiles;
import java.io.IOException;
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
import org.jspecify.annotations.Nullable;
import org.sqlite.JDBC;
import org.sqlite.SQLiteConfig;
import org.sqlite.SQLiteErrorCode;

/** A JDBC connection that passes all values as statement parameters. Only one thread may use it at a time. */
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

    /** Opens a file read-only. Fails if it does not exist. */
    public static Database readOnlySqlite(Path file) throws SQLException {
        SQLiteConfig settings = new SQLiteConfig();
        settings.setReadOnly(true);
        return new Database(connect(file, settings));
    }

    private static Connection connect(Path file, SQLiteConfig settings) throws SQLException {
        settings.setGetGeneratedKeys(false); // otherwise each insert is followed by a query
        return JDBC.createConnection("jdbc:sqlite:" + file.toUri(), settings.toProperties());
    }

    /** Closes the connection, lets {@code replacement} replace the file, and reconnects. */
    public void reopenSqlite(Path file, Replacement replacement) throws SQLException, IOException {
        statements.clear();
        connection.close();
        replacement.run();
        connection = connect(file, new SQLiteConfig());
    }

    /** Whether the file's contents caused a failure, not the host. SQLITE_ERROR covers a missing table. */
    public static boolean isDamage(SQLException failure) {
        return switch (SQLiteErrorCode.getErrorCode(failure.getErrorCode())) {
            case SQLITE_ERROR, SQLITE_CORRUPT, SQLITE_CONSTRAINT, SQLITE_NOTADB -> true;
            default -> false;
        };
    }

    /** Runs work in a transaction that the script {@code begin} opens. */
    public void transaction(String begin, Work work) throws SQLException {
        script(begin);
        try {
            work.run();
            script("COMMIT");
        } catch (SQLException | RuntimeException failure) {
            rollBack(failure);
            throw failure;
        }
    }

    /** Also clears the cache, because the driver closes a failed statement. SQLite may already have rolled back. */
    private void rollBack(Exception failure) {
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

    /** Runs a statement once for each row of values, as a single batch. */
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

    /** Returns the script that migrates a store to a version. It is a resource in the store's package. */
    public static String migration(Class<?> store, int version) {
        return BundledFiles.read(store, version + ".sql");
    }

    @Override
    public void close() throws SQLException {
        connection.close();
    }

    /** Returns the specific cause from a SQLite message of the form "[CODE] general meaning (specific cause)". */
    public static String reason(Exception failure) {
        return String.valueOf(failure.getMessage()).replaceFirst("(?s)^\\[SQLITE_\\w+] .*\\((.*)\\)$", "$1");
    }
}
