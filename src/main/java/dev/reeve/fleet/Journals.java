package dev.reeve.fleet;

import dev.reeve.api.Event;
import dev.reeve.api.EventQuery;
import dev.reeve.api.FleetRecords;
import dev.reeve.fleet.store.Journal;
import dev.reeve.json.Completeness;
import dev.reeve.json.Json;
import dev.reeve.lifecycle.RefusedException;
import dev.reeve.logs.Feed;
import dev.reeve.manifest.Portability;
import dev.reeve.manifest.ProjectName;
import dev.reeve.manifest.spec.InvalidValueException;
import java.io.IOException;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;

/** Feeds the fleet's events and its audit log to a reader, on the reader's own thread. */
record Journals(Hub hub) {
    private static final int PAGE = 500;
    private static final Duration IDLE_PAUSE = Duration.ofSeconds(1);

    private record Page(long missed, List<Journal.Line> lines, long upTo, boolean more) {}

    boolean events(EventQuery query, Feed<Event> feed) throws IOException, InterruptedException {
        String project = query.project() == null ? null : ProjectName.check(query.project());
        query.services().forEach(service -> Portability.checkNames("any", service));
        long cursor = hub.query(store -> start(store.events(), query));
        while (true) {
            Future<Boolean> change = hub.nextChange();
            long after = cursor;
            Page page = hub.query(store -> page(store.events(), after, project, query.services()));
            if (page.missed() > 0) {
                feed.accept(Event.missed(
                        after + page.missed(), page.missed() + " events were deleted before they were read"));
            }
            for (Journal.Line line : page.lines()) {
                Event event = read(line, Event.class)
                        .orElseGet(() -> Event.missed(line.number(), "an event is damaged in the store"));
                feed.accept(event.at(line.number(), event.node()));
            }
            cursor = page.upTo();
            if (!page.more()) {
                feed.caughtUp();
                if (!query.follow()) {
                    return true;
                }
                Hub.await(change, IDLE_PAUSE);
            }
        }
    }

    boolean audit(long tail, Feed<FleetRecords.AuditRecord> feed) throws IOException, InterruptedException {
        Page page = new Page(
                0, List.of(), hub.query(store -> store.audit().before(Math.max(0, tail), null, List.of())), true);
        while (page.more()) {
            long after = page.upTo();
            page = hub.query(store -> page(store.audit(), after, null, List.of()));
            for (Journal.Line line : page.lines()) {
                feed.accept(read(line, FleetRecords.AuditRecord.class)
                        .orElseGet(() -> new FleetRecords.AuditRecord(
                                Instant.EPOCH,
                                "",
                                "unknown",
                                "entry " + line.number() + " of the audit log",
                                "damaged")));
            }
        }
        return true;
    }

    /** Empty if it is damaged, which must not hide the lines after it. */
    private static <T> Optional<T> read(Journal.Line line, Class<T> type) {
        try {
            T value = Json.read(line.entry(), type);
            Completeness.check(value);
            return Optional.of(value);
        } catch (IOException | JacksonException damaged) {
            return Optional.empty();
        }
    }

    private static long start(Journal journal, EventQuery query) throws SQLException {
        if (query.services().size() > PAGE) {
            throw new InvalidValueException("Name at most " + PAGE + " services.");
        }
        if (query.after() == null) {
            return journal.before(Math.max(0, query.tail()), query.project(), query.services());
        }
        if (query.after() > journal.newest()) {
            throw new RefusedException(
                    RefusedException.Kind.CONFLICT,
                    "The cursor " + query.after() + " is past the fleet's last event, " + journal.newest() + ".");
        }
        return query.after();
    }

    /** The newest number is read first. All below it have been committed, so none that comes later can be passed over. */
    private static Page page(Journal journal, long after, @Nullable String project, List<String> services)
            throws SQLException {
        long newest = journal.newest();
        List<Journal.Line> lines = journal.between(after, newest, PAGE, project, services);
        return new Page(
                Math.max(0, journal.oldest() - 1 - after),
                lines,
                lines.size() == PAGE ? lines.getLast().number() : newest,
                lines.size() == PAGE);
    }
}
