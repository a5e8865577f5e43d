package dev.reeve.server.fleet;

import dev.reeve.api.Event;
import dev.reeve.api.EventQuery;
import dev.reeve.api.FleetRecords.AuditRecord;
import dev.reeve.api.logs.StreamSink;
import dev.reeve.base.concurrent.BackgroundTasks;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.json.Json;
import dev.reeve.base.json.NullnessValidator;
import dev.reeve.manifest.loading.FleetSpecValidator;
import dev.reeve.server.fleet.store.JournalTable;
import java.io.IOException;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;

/** Sends the fleet's events and its audit log to a reader, on the reader's thread. */
record JournalStreams(LedgerLoop loop) {
    private static final int PAGE = 500;
    private static final Duration IDLE_PAUSE = Duration.ofSeconds(1);

    private record Page(long missed, List<JournalTable.Line> lines, long upTo, boolean more) {}

    boolean events(EventQuery query, StreamSink<Event> sink) throws IOException, InterruptedException {
        String project = query.project();
        query.services().forEach(service -> FleetSpecValidator.checkNames("any", service));
        long cursor = loop.query(store -> start(store.events(), query));
        while (true) {
            Future<Boolean> change = loop.nextChange();
            long after = cursor;
            Page page = loop.query(store -> page(store.events(), after, project, query.services()));
            if (page.missed() > 0) {
                sink.accept(Event.missed(
                        after + page.missed(), page.missed() + " events were deleted before they were read"));
            }
            for (JournalTable.Line line : page.lines()) {
                Event event = read(line, Event.class)
                        .orElseGet(() -> Event.missed(line.number(), "an event is damaged in the store"));
                sink.accept(event.at(line.number(), event.node()));
            }
            cursor = page.upTo();
            if (!page.more()) {
                sink.caughtUp();
                if (!query.follow()) {
                    return true;
                }
                BackgroundTasks.awaitDone(change, IDLE_PAUSE);
            }
        }
    }

    boolean audit(long tail, StreamSink<AuditRecord> sink) throws IOException, InterruptedException {
        Page page = new Page(
                0, List.of(), loop.query(store -> store.audit().before(Math.max(0, tail), null, List.of())), true);
        while (page.more()) {
            long after = page.upTo();
            page = loop.query(store -> page(store.audit(), after, null, List.of()));
            for (JournalTable.Line line : page.lines()) {
                String subject = "entry " + line.number() + " of the audit log";
                sink.accept(read(line, AuditRecord.class)
                        .orElse(new AuditRecord(Instant.EPOCH, "", "unknown", subject, "damaged")));
            }
        }
        return true;
    }

    /** Returns empty for a damaged line, which must not hide the lines after it. */
    private static <T> Optional<T> read(JournalTable.Line line, Class<T> type) {
        try {
            T value = Json.read(line.entry(), type);
            NullnessValidator.check(value);
            return Optional.of(value);
        } catch (IOException | JacksonException damaged) {
            return Optional.empty();
        }
    }

    private static long start(JournalTable journal, EventQuery query) throws SQLException {
        if (query.services().size() > PAGE) {
            throw new InvalidValueException("Name at most " + PAGE + " services.");
        }
        if (query.after() == null) {
            return journal.before(Math.max(0, query.tail()), query.project(), query.services());
        }
        if (query.after() > journal.newest()) {
            throw new RefusedException(
                    ErrorCode.CONFLICT,
                    "The cursor " + query.after() + " is past the fleet's last event, " + journal.newest() + ".");
        }
        return query.after();
    }

    /** The newest number is read first. Every line below it has been committed, so a later commit cannot be skipped. */
    private static Page page(JournalTable journal, long after, @Nullable String project, List<String> services)
            throws SQLException {
        long newest = journal.newest();
        List<JournalTable.Line> lines = journal.between(after, newest, PAGE, project, services);
        boolean more = lines.size() == PAGE;
        long missed = Math.max(0, journal.oldest() - 1 - after);
        return new Page(missed, lines, more ? lines.getLast().number() : newest, more);
    }
}
