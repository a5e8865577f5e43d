package dev.reeve.host.logs;

import dev.reeve.api.logs.LogEntry;
import dev.reeve.core.lifecycle.InstanceId;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Reads one instance's log in order, across rotations, up to an end position that a follower can advance. */
final class LogReader implements Closeable {
    private final InstanceId source;
    private final Path directory;
    private final Instant since;
    private final LogPosition start;
    private final int windowBytes;
    private final Deque<LogEntry> ready = new ArrayDeque<>();
    private final LineBuilder stdout;
    private final LineBuilder stderr;
    private LogPosition end;
    private @Nullable LogSegment segment;
    private ByteBuffer unread = ByteBuffer.allocate(0);
    private long offset;
    private long nextSpan;
    private LogSegment.Span span = new LogSegment.Span(0, 0, 0, 0);

    LogReader(InstanceId source, Path directory, LogPosition start, LogPosition end, Instant since, int windowBytes) {
        this.windowBytes = windowBytes;
        this.source = source;
        this.directory = directory;
        this.start = start;
        this.end = end;
        this.since = since;
        this.stdout = new LineBuilder(source, LogEntry.Channel.STDOUT, ready::add);
        this.stderr = new LineBuilder(source, LogEntry.Channel.STDERR, ready::add);
    }

    /** Advances the end position to the current end of the log. Returns true if it moved. */
    boolean catchUp() throws IOException {
        LogPosition before = end;
        LogPosition now = LogPosition.end(directory);
        end = now.segment() >= before.segment() ? now : before;
        return !end.equals(before);
    }

    /** Returns null at the end position. */
    @Nullable
    LogEntry next() throws IOException {
        boolean more = true;
        while (ready.isEmpty() && more) {
            if (unread.hasRemaining()) {
                (span.kind() == LogSegment.Span.STDERR ? stderr : stdout).add(unread, span.time());
            } else {
                more = (segment != null && advance(segment)) || openNext();
            }
        }
        return ready.poll();
    }

    /** Emits any unterminated lines. */
    void finish() {
        stdout.finish();
        stderr.finish();
    }

    /** Emits the buffered parts of lines that are still being written. Returns true if there were any. */
    boolean flushPartial() {
        stdout.flushPartial();
        stderr.flushPartial();
        return !ready.isEmpty();
    }

    /**
     * Returns false at the end of the segment. Reads the size before the index, because the shim writes an index entry
     * before its data.
     */
    private boolean advance(LogSegment open) throws IOException {
        long size = open.number() == end.segment() ? end.offset() : open.size();
        LogSegment.Span following = open.span(nextSpan);
        if (following != null && following.offset() <= offset) {
            enter(following);
            nextSpan++;
            return true;
        }
        long limit = following == null ? size : Math.min(size, following.offset());
        if (offset >= limit) {
            return false;
        }
        if (span.time().isBefore(since)) {
            offset = limit;
            return true;
        }
        unread = open.bytes(offset, limit);
        offset += unread.remaining();
        return unread.hasRemaining();
    }

    private void enter(LogSegment.Span following) {
        if (following.run() != span.run() || following.kind() >= LogSegment.Span.LOST) {
            finish();
        }
        if (following.kind() != LogSegment.Span.LOST) {
            span = following;
        } else if (!span.time().isBefore(since)) {
            ready.add(new LogEntry.Gap(source, span.time(), following.value(), true));
        }
    }

    private boolean openNext() throws IOException {
        LogSegment last = segment;
        long least = last == null ? start.segment() : last.number() + 1;
        for (long number : least > end.segment() ? List.<Long>of() : LogSegment.numbers(directory)) {
            LogSegment next = number < least || number > end.segment()
                    ? null
                    : LogSegment.open(directory, number, windowBytes).orElse(null);
            if (next != null) {
                long missed = last == null ? 0 : next.base() - last.base() - offset;
                if (missed > 0) {
                    finish();
                    ready.add(new LogEntry.Gap(source, span.time(), missed, false));
                }
                close();
                segment = next;
                offset = number == start.segment() ? start.offset() : 0;
                nextSpan = offset == 0 ? 0 : next.spanAt(offset);
                return true;
            }
        }
        return false;
    }

    /** Opens the first segment now, so that data rotated away later is either read or reported as a gap. */
    void openFirstSegment() throws IOException {
        openNext();
    }

    @Override
    public void close() throws IOException {
        if (segment != null) {
            segment.close();
        }
    }
}
