package dev.reeve.logs;

import dev.reeve.lifecycle.InstanceId;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Reads one instance's log in order, across rotations, up to an end that a follower moves on. */
final class LogReader implements Closeable {
    private final InstanceId source;
    private final Path folder;
    private final Instant since;
    private final Place start;
    private final int windowBytes;
    private final Deque<LogEntry> ready = new ArrayDeque<>();
    private final LineBuilder stdout;
    private final LineBuilder stderr;
    private Place end;
    private @Nullable Segment segment;
    private ByteBuffer unread = ByteBuffer.allocate(0);
    private long offset;
    private long nextSpan;
    private Segment.Span span = new Segment.Span(0, 0, 0, 0);

    LogReader(InstanceId source, Path folder, Place start, Place end, Instant since, int windowBytes) {
        this.windowBytes = windowBytes;
        this.source = source;
        this.folder = folder;
        this.start = start;
        this.end = end;
        this.since = since;
        this.stdout = new LineBuilder(source, LogEntry.Channel.STDOUT, ready::add);
        this.stderr = new LineBuilder(source, LogEntry.Channel.STDERR, ready::add);
    }

    /** Moves the end to where the log ends now. Returns whether that is further. */
    boolean catchUp() throws IOException {
        Place before = end;
        Place now = Place.end(folder);
        end = now.segment() >= before.segment() ? now : before;
        return !end.equals(before);
    }

    /** Null at the end. */
    @Nullable
    LogEntry next() throws IOException {
        boolean more = true;
        while (ready.isEmpty() && more) {
            if (unread.hasRemaining()) {
                (span.kind() == Segment.Span.STDERR ? stderr : stdout).add(unread, span.time());
            } else {
                more = (segment != null && advance(segment)) || openNext();
            }
        }
        return ready.poll();
    }

    /** Makes lines of what is left without a newline. */
    void finish() {
        stdout.finish();
        stderr.finish();
    }

    /** Lets out the beginnings of lines that are slow to end. Returns whether there were any. */
    boolean release() {
        stdout.release();
        stderr.release();
        return !ready.isEmpty();
    }

    /** False when this segment has no more. An entry is written before its bytes, so it is looked for after the size. */
    private boolean advance(Segment open) throws IOException {
        long size = open.number() == end.segment() ? end.offset() : open.size();
        Segment.Span following = open.span(nextSpan);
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

    private void enter(Segment.Span following) {
        if (following.run() != span.run() || following.kind() >= Segment.Span.LOST) {
            finish();
        }
        if (following.kind() != Segment.Span.LOST) {
            span = following;
        } else if (!span.time().isBefore(since)) {
            ready.add(new LogEntry.Gap(source, span.time(), following.value(), true));
        }
    }

    private boolean openNext() throws IOException {
        Segment last = segment;
        long least = last == null ? start.segment() : last.number() + 1;
        for (long number : least > end.segment() ? List.<Long>of() : Segment.numbers(folder)) {
            Segment next = number < least || number > end.segment()
                    ? null
                    : Segment.open(folder, number, windowBytes).orElse(null);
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

    /** Opens the first segment now, so that what is rotated away from here on is either read or counted. */
    void anchor() throws IOException {
        if (segment == null) {
            openNext();
        }
    }

    @Override
    public void close() throws IOException {
        if (segment != null) {
            segment.close();
        }
    }
}
