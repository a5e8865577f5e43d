package dev.reeve.api.wire;

import dev.reeve.api.logs.LogEntry;
import dev.reeve.api.logs.LogQuery;
import dev.reeve.api.logs.StreamSink;
import dev.reeve.core.lifecycle.InstanceId;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Passes log entries on and remembers its position, so that an interrupted stream can resume without duplicates. */
public final class LogResumption implements StreamSink<LogEntry> {
    /** Entries of different instances are only roughly in order. */
    private static final Duration OVERLAP = Duration.ofSeconds(30);

    /** {@code count} entries had the latest time. */
    private record Mark(Instant time, int count) {}

    private final LogQuery query;
    private final StreamSink<LogEntry> sink;
    private final Instant began = Instant.now();
    private final Map<InstanceId, Mark> marks = new HashMap<>();
    private final Map<InstanceId, Mark> toSkip = new HashMap<>();
    private @Nullable Instant caughtUpAt;

    public LogResumption(LogQuery query, StreamSink<LogEntry> sink) {
        this.query = query;
        this.sink = sink;
    }

    /** Returns the query for the next connection. */
    public LogQuery nextQuery() {
        toSkip.putAll(marks);
        if (caughtUpAt == null) {
            return query;
        }
        Instant since = Collections.max(List.of(query.since(), began, caughtUpAt.minus(OVERLAP)));
        return new LogQuery(LogQuery.ALL, since, query.level(), true);
    }

    @Override
    public void accept(LogEntry entry) throws IOException {
        Mark seen = toSkip.remove(entry.source());
        if (seen != null
                && !entry.time().isAfter(seen.time())
                && (seen.count() > 0 || entry.time().isBefore(seen.time()))) {
            int remaining = seen.count() - (entry.time().equals(seen.time()) ? 1 : 0);
            toSkip.put(entry.source(), new Mark(seen.time(), remaining));
            return;
        }
        marks.merge(
                entry.source(),
                new Mark(entry.time(), 1),
                (old, one) -> old.time().equals(one.time()) ? new Mark(one.time(), old.count() + 1) : one);
        sink.accept(entry);
    }

    @Override
    public void caughtUp() throws IOException {
        caughtUpAt = query.follow() ? Instant.now() : null;
        sink.caughtUp();
    }
}
