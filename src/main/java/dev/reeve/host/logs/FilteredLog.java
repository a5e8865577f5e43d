package dev.reeve.host.logs;

import dev.reeve.api.logs.LogEntry;
import dev.reeve.api.logs.LogQuery;
import dev.reeve.api.logs.ParsedLine;
import dev.reeve.core.lifecycle.InstanceId;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.util.EnumSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Returns the lines of one instance's log that match a query. */
final class FilteredLog implements Closeable {
    private final LogReader reader;
    private final LogQuery query;
    private final Set<LogEntry.Channel> matchingChannels = EnumSet.noneOf(LogEntry.Channel.class);
    private long toSkip;

    private FilteredLog(LogReader reader, LogQuery query) {
        this.reader = reader;
        this.query = query;
    }

    /** A tail is found by counting in a first pass and skipping in the second, so no lines are held in memory. */
    static FilteredLog open(InstanceId source, Path directory, LogQuery query, int windowBytes) throws IOException {
        LogPosition end = LogPosition.end(directory);
        boolean readsAll = query.tail() == LogQuery.ALL || query.level() != null;
        LogPosition start =
                query.tail() == 0 ? end : readsAll ? LogPosition.BEGINNING : end.back(directory, query.tail());
        FilteredLog log =
                new FilteredLog(new LogReader(source, directory, start, end, query.since(), windowBytes), query);
        if (query.tail() != LogQuery.ALL) {
            LogQuery past = new LogQuery(LogQuery.ALL, query.since(), query.level(), false);
            try (FilteredLog counting =
                    new FilteredLog(new LogReader(source, directory, start, end, query.since(), windowBytes), past)) {
                log.toSkip = counting.countLines() - query.tail();
            }
        }
        log.reader.openFirstSegment();
        return log;
    }

    private long countLines() throws IOException {
        long count = 0;
        for (LogEntry entry = next(); entry != null; entry = next()) {
            count += entry instanceof LogEntry.Line line && !line.continued() ? 1 : 0;
        }
        return count;
    }

    LogReader reader() {
        return reader;
    }

    /** Returns null at the end of the log. */
    @Nullable
    LogEntry next() throws IOException {
        for (LogEntry entry = read(); entry != null; entry = read()) {
            if (entry instanceof LogEntry.Line line ? admits(line) : toSkip <= 0) {
                return entry;
            }
        }
        toSkip = 0;
        return null;
    }

    private @Nullable LogEntry read() throws IOException {
        LogEntry entry = reader.next();
        if (entry == null && !query.follow()) {
            reader.finish();
            return reader.next();
        }
        return entry;
    }

    /** The first chunk of a line decides whether the whole line matches. */
    private boolean admits(LogEntry.Line line) {
        if (!line.continued()) {
            boolean matches = query.level() == null
                    || query.level().admits(ParsedLine.of(line.text()).level());
            matchingChannels.remove(line.channel());
            if (matches && toSkip-- <= 0) {
                matchingChannels.add(line.channel());
            }
        }
        return matchingChannels.contains(line.channel());
    }

    @Override
    public void close() throws IOException {
        reader.close();
    }
}
