package dev.reeve.server.fleet.store;

import dev.reeve.base.sql.Database;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A table of numbered JSON entries that keeps only the latest ones. */
public final class JournalTable {
    public record Line(
            long number, @Nullable String project, @Nullable String service, String entry) {}

    private final Database database;
    private final String table;
    private final int kept;

    JournalTable(Database database, String table, int kept) {
        this.database = database;
        this.table = table;
        this.kept = kept;
    }

    /** Appends the lines, and ignores their numbers. */
    void append(List<Line> lines) throws SQLException {
        if (!lines.isEmpty()) {
            List<Line> numbered = new ArrayList<>();
            long number = newest();
            for (Line line : lines) {
                numbered.add(new Line(++number, line.project(), line.service(), line.entry()));
            }
            insert(numbered);
            database.update("DELETE FROM " + table + " WHERE number <= ?", number - kept);
        }
    }

    void replaceAll(List<Line> lines) throws SQLException {
        database.update("DELETE FROM " + table);
        insert(lines);
    }

    private void insert(List<Line> lines) throws SQLException {
        List<@Nullable Object[]> rows = new ArrayList<>();
        lines.forEach(
                line -> rows.add(new @Nullable Object[] {line.number(), line.project(), line.service(), line.entry()}));
        database.updateAll("INSERT INTO " + table + " VALUES (?, ?, ?, ?)", rows);
    }

    public long oldest() throws SQLException {
        return database.query("SELECT coalesce(min(number), 1) FROM " + table, row -> row.getLong(1))
                .getFirst();
    }

    public long newest() throws SQLException {
        return database.query("SELECT coalesce(max(number), 0) FROM " + table, row -> row.getLong(1))
                .getFirst();
    }

    /** Returns the number before the last {@code tail} lines. A line without a project matches every project. */
    public long before(long tail, @Nullable String project, List<String> services) throws SQLException {
        String order = "number >= ? ORDER BY number DESC LIMIT 1 OFFSET ?";
        List<Line> last = select(project, services, order, List.of(0L, Math.min(tail, kept)));
        return last.isEmpty() ? oldest() - 1 : last.getFirst().number();
    }

    public List<Line> between(long after, long upTo, int limit, @Nullable String project, List<String> services)
            throws SQLException {
        return select(
                project, services, "number > ? AND number <= ? ORDER BY number LIMIT ?", List.of(after, upTo, limit));
    }

    private List<Line> select(@Nullable String project, List<String> services, String rest, List<Object> last)
            throws SQLException {
        String ofProject = project == null ? "" : "(project IS NULL OR project = ?) AND ";
        String ofServices = services.isEmpty() ? "" : "service IN (?" + ", ?".repeat(services.size() - 1) + ") AND ";
        Stream<?> values = Stream.concat(Stream.ofNullable(project), services.stream());
        return database.query(
                "SELECT * FROM " + table + " WHERE " + ofProject + ofServices + rest,
                row -> new Line(row.getLong(1), row.getString(2), row.getString(3), row.getString(4)),
                Stream.concat(values, last.stream()).toArray());
    }
}
