package dev.reeve.wire;

import dev.reeve.lifecycle.InstanceId;
import dev.reeve.logs.Feed;
import dev.reeve.logs.LogEntry;
import dev.reeve.logs.LogQuery;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Passes log entries on, and remembers how far they came, so that a stream that was cut can go on with none twice. */
public final class LogResumption implements Feed<LogEntry> {
    /** Entries of different instances are only roughly in order. */
    private static final Duration OVERLAP = Duration.ofSeconds(30);

    /** {@code count} entries had the latest time. */
    private record Mark(Instant time, int count) {}

    private final LogQuery query;
    private final Feed<LogEntry> feed;
    private final Instant began = Instant.now();
    private final Map<InstanceId, Mark> marks = new HashMap<>();
    private final Map<InstanceId, Mark> toSkip = new HashMap<>();
    private @Nullable Instant caughtUpAt;

    public LogResumption(LogQuery query, Feed<LogEntry> feed) {
        this.query = query;
        this.feed = feed;
    }

    /** For the next connection. */
    public LogQuery rest() {
        toSkip.putAll(marks);
        if (caughtUpAt == null) {
            return query;
        }
        return new LogQuery(
                LogQuery.ALL,
                Collections.max(List.of(query.since(), began, caughtUpAt.minus(OVERLAP))),
                query.level(),
                true);
    }

    @Override
    public void accept(LogEntry entry) throws IOException {
        Mark seen = toSkip.remove(entry.source());
        if (seen != null
                && !entry.time().isAfter(seen.time())
                && (seen.count() > 0 || entry.time().isBefore(seen.time()))) {
            toSkip.put(
                    entry.source(),
                    new Mark(seen.time(), seen.count() - (entry.time().equals(seen.time()) ? 1 : 0)));
            return;
        }
        marks.merge(
                entry.source(),
                new Mark(entry.time(), 1),
                (old, one) -> old.time().equals(one.time()) ? new Mark(one.time(), old.count() + 1) : one);
        feed.accept(entry);
    }

    @Override
    public void caughtUp() throws IOException {
        caughtUpAt = query.follow() ? Instant.now() : null;
        feed.caughtUp();
    }
}
