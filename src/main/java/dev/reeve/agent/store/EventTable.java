package dev.reeve.agent.store;

import static java.util.Objects.requireNonNull;

import dev.reeve.api.Event;
import dev.reeve.api.EventQuery;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.json.Json;
import dev.reeve.base.sql.Database;
import dev.reeve.base.value.Values;
import dev.reeve.core.lifecycle.Health;
import dev.reeve.core.lifecycle.InstanceState;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** Stores the most recent events, ordered by cursor. */
public final class EventTable {
    static final int KEPT = 100_000;

    private static final int PAGE = 500;
    private static final String MATCHES = """
            (?1 IS NULL OR project IS NULL OR project = ?1) AND (?2 = '[]' OR service IN (SELECT value FROM json_each(?2)))
            """;

    /** {@code upTo} is the last cursor that was examined, and {@code more} is true if events follow it. */
    public record Page(List<Event> events, long upTo, boolean more) {}

    private final Database database;

    EventTable(Database database) {
        this.database = database;
    }

    void append(WriteBatch batch) throws SQLException {
        if (batch.eventsDropped > 0) {
            insert(Event.missed(0, batch.eventsDropped + " events could not be stored"));
        }
        for (Event event : batch.events) {
            insert(event);
        }
        if (!batch.events.isEmpty()) {
            database.update("DELETE FROM events WHERE cursor <= (SELECT max(cursor) FROM events) - ?", KEPT);
        }
    }

    private void insert(Event event) throws SQLException {
        database.update(
                "INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                event.time().toEpochMilli(),
                Values.name(event.type()),
                event.project(),
                event.service(),
                event.replica(),
                event.state() == null ? null : Values.name(event.state()),
                event.health() == null ? null : Values.name(event.health()),
                event.exitCode(),
                event.layer(),
                event.message());
    }

    /** Returns the cursor after which the query's events begin. */
    public long start(EventQuery query) {
        if (query.after() != null) {
            if (query.after() > newest()) {
                String message = "The cursor " + query.after() + " is past this agent's last event, " + newest() + ".";
                throw new RefusedException(ErrorCode.CONFLICT, message);
            }
            return query.after();
        }
        String sql = "SELECT cursor FROM events WHERE " + MATCHES + " ORDER BY cursor DESC LIMIT 1 OFFSET ?3";
        List<Long> before =
                query(sql, row -> row.getLong(1), query.project(), Json.write(query.services()), query.tail());
        return before.isEmpty() ? oldest() - 1 : before.getFirst();
    }

    public Page after(long cursor, EventQuery query) {
        long lastDeleted = oldest() - 1;
        if (cursor < lastDeleted) {
            Event gap =
                    Event.missed(lastDeleted, (lastDeleted - cursor) + " events were deleted before they were read");
            return new Page(List.of(gap), lastDeleted, true);
        }
        String sql = "SELECT * FROM events WHERE cursor > ?3 AND " + MATCHES + " ORDER BY cursor LIMIT ?4";
        List<Event> events = query(sql, EventTable::read, query.project(), Json.write(query.services()), cursor, PAGE);
        return events.size() == PAGE
                ? new Page(events, events.getLast().cursor(), true)
                : new Page(events, newest(), false);
    }

    private <T> List<T> query(String sql, Database.Row<T> reader, @Nullable Object... values) {
        try {
            return database.query(sql, reader, values);
        } catch (SQLException failure) {
            throw new RefusedException(ErrorCode.UNAVAILABLE, "Cannot read the events: " + failure.getMessage());
        }
    }

    private long oldest() {
        return query("SELECT coalesce(min(cursor), 1) FROM events", row -> row.getLong(1))
                .getFirst();
    }

    private long newest() {
        return query("SELECT coalesce(max(cursor), 0) FROM events", row -> row.getLong(1))
                .getFirst();
    }

    private static Event read(ResultSet row) throws SQLException {
        return new Event(
                row.getLong("cursor"),
                Instant.ofEpochMilli(row.getLong("time")),
                requireNonNull(constant(row, "type", Event.Type.class)),
                row.getString("project"),
                row.getString("service"),
                (Integer) row.getObject("replica"),
                constant(row, "state", InstanceState.class),
                constant(row, "health", Health.class),
                (Integer) row.getObject("exit_code"),
                (Integer) row.getObject("layer"),
                row.getString("message"),
                null);
    }

    private static <E extends Enum<E>> @Nullable E constant(ResultSet row, String column, Class<E> type)
            throws SQLException {
        String name = row.getString(column);
        return name == null ? null : Enum.valueOf(type, name.toUpperCase(Locale.ROOT));
    }
}
