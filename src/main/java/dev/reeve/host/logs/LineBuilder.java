package dev.reeve.host.logs;

import dev.reeve.api.logs.LogEntry;
import dev.reeve.core.lifecycle.InstanceId;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.Arrays;
import java.util.function.Consumer;

/** Cuts one stream's bytes into lines, in bounded memory. */
final class LineBuilder {
    static final int MAX_PIECE_BYTES = 64 << 10;

    private static final byte[] NOTHING = {};

    private final InstanceId source;
    private final LogEntry.Channel channel;
    private final Consumer<LogEntry> lines;
    private byte[] held = NOTHING;
    private int length;
    private Instant began = Instant.EPOCH;
    private boolean continued;

    LineBuilder(InstanceId source, LogEntry.Channel channel, Consumer<LogEntry> lines) {
        this.source = source;
        this.channel = channel;
        this.lines = lines;
    }

    /** Takes bytes up to the end of one line or piece, and moves the buffer's position past them. */
    void add(ByteBuffer bytes, Instant time) {
        byte[] array = bytes.array();
        int start = bytes.arrayOffset() + bytes.position();
        int end = bytes.arrayOffset() + bytes.limit();
        int room = Math.min(end, start + MAX_PIECE_BYTES - length);
        int stop = start;
        while (stop < room && array[stop] != '\n') {
            stop++;
        }
        hold(array, start, stop - start, time);
        if (stop < end && array[stop] == '\n') {
            emit(length, LogEntry.Break.NEWLINE);
            stop++;
        } else if (stop < end) {
            emit(wholeCharacters(), LogEntry.Break.PIECE);
        }
        bytes.position(stop - bytes.arrayOffset());
    }

    /** Hands over a line that has no newline, because none will come. */
    void finish() {
        if (length > 0) {
            emit(length, LogEntry.Break.END);
        }
        continued = false;
    }

    /** Hands over the beginning of a line that is slow to end. */
    void release() {
        if (wholeCharacters() > 0) {
            emit(wholeCharacters(), LogEntry.Break.PIECE);
        }
    }

    private void hold(byte[] bytes, int from, int count, Instant time) {
        began = length == 0 ? time : began;
        if (length + count > held.length) {
            held = Arrays.copyOf(held, Math.max(length + count, 2 * held.length));
        }
        System.arraycopy(bytes, from, held, length, count);
        length += count;
    }

    /** How much of what is held does not end in the middle of a UTF-8 character. */
    private int wholeCharacters() {
        for (int back = 1; back <= Math.min(3, length); back++) {
            int leadingOnes = Integer.numberOfLeadingZeros(~held[length - back] & 0xff) - 24;
            if (leadingOnes != 1) {
                return leadingOnes > back && leadingOnes <= 4 ? length - back : length;
            }
        }
        return length;
    }

    private void emit(int count, LogEntry.Break end) {
        lines.accept(new LogEntry.Line(
                source, began, channel, count == held.length ? held : Arrays.copyOf(held, count), continued, end));
        held = count == length ? NOTHING : Arrays.copyOfRange(held, count, length);
        length -= count;
        continued = end == LogEntry.Break.PIECE;
    }
}
