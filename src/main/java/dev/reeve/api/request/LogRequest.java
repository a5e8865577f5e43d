package dev.reeve.api.request;

import dev.reeve.api.Event;
import dev.reeve.api.EventQuery;
import dev.reeve.api.FleetRecords;
import dev.reeve.api.LogRecord;
import dev.reeve.api.Progress;
import dev.reeve.api.logs.LogEntry;
import dev.reeve.api.logs.LogQuery;
import dev.reeve.api.logs.StreamSink;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Streams of logs, events and audit records. */
public sealed interface LogRequest extends Request<Boolean> {
    /** The services' output, as it was written. */
    @Operation(right = Right.READ, tag = "Logs")
    record Logs(String project, List<String> services, LogQuery query) implements LogRequest, Streaming<LogEntry> {}

    /** The same output with its levels and fields parsed, as REST and GraphQL return it. */
    @Operation(right = Right.READ)
    record ParsedLogs(String project, List<String> services, LogQuery query)
            implements LogRequest, Streaming<LogRecord> {
        /** Answers this request with the {@link Logs} of a handler. A note about missing logs becomes a record too. */
        public Reply answerFrom(RequestHandler source, CallContext call) throws IOException, InterruptedException {
            StreamSink<LogRecord> records = call.itemsOf(this);
            Progress notes = Progress.ofNotes(message -> {
                try {
                    records.accept(LogRecord.notice(project, message));
                } catch (IOException readerGone) {
                    // The next flush fails in the same way, and ends the stream.
                }
            });
            Logs logs = new Logs(project, services, query);
            return source.answer(logs, call.with(notes).with(logs, records.from(LogRecord::of)));
        }
    }

    @Operation(right = Right.READ, tag = "Events")
    record Events(EventQuery query) implements LogRequest, Streaming<Event> {
        @Override
        public @Nullable String project() {
            return query.project();
        }
    }

    /** The last {@code tail} records of a fleet's audit log. */
    @Operation(right = Right.ADMINISTER, tag = "Audit")
    record Audit(long tail) implements LogRequest, Streaming<FleetRecords.AuditRecord> {}
}
