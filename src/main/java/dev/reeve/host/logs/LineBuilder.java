package dev.reeve.host.logs;

import dev.reeve.api.logs.LogEntry;
import dev.reeve.core.lifecycle.InstanceId;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.Arrays;
import java.util.function.Consumer;

/** Splits one stream's bytes into lines, in bounded memory. */
final class LineBuilder {
    static final int MAX_PIECE_BYTES = 64 << 10;

    private static final byte[] EMPTY = {};

    private final InstanceId source;
    private final LogEntry.Channel channel;
    private final Consumer<LogEntry> lines;
    private byte[] buffer = EMPTY;
    private int length;
    private Instant began = Instant.EPOCH;
    private boolean continued;

    LineBuilder(InstanceId source, LogEntry.Channel channel, Consumer<LogEntry> lines) {
        this.source = source;
        this.channel = channel;
        this.lines = lines;
    }

    /** Consumes bytes up to the end of one line or chunk, and advances the buffer's position. */
    void add(ByteBuffer bytes, Instant time) {
        byte[] array = bytes.array();
        int start = bytes.arrayOffset() + bytes.position();
        int end = bytes.arrayOffset() + bytes.limit();
        int room = Math.min(end, start + MAX_PIECE_BYTES - length);
        int stop = start;
        while (stop < room && array[stop] != '\n') {
            stop++;
        }
        append(array, start, stop - start, time);
        if (stop < end && array[stop] == '\n') {
            emit(length, LogEntry.Break.NEWLINE);
            stop++;
        } else if (stop < end) {
            emit(wholeCharacters(), LogEntry.Break.PIECE);
        }
        bytes.position(stop - bytes.arrayOffset());
    }

    /** Emits the last line even though it has no newline. */
    void finish() {
        if (length > 0) {
            emit(length, LogEntry.Break.END);
        }
        continued = false;
    }

    /** Emits the buffered part of a line that is still being written. */
    void flushPartial() {
        if (wholeCharacters() > 0) {
            emit(wholeCharacters(), LogEntry.Break.PIECE);
        }
    }

    private void append(byte[] bytes, int from, int count, Instant time) {
        began = length == 0 ? time : began;
        if (length + count > buffer.length) {
            buffer = Arrays.copyOf(buffer, Math.max(length + count, 2 * buffer.length));
        }
        System.arraycopy(bytes, from, buffer, length, count);
        length += count;
    }

    /** Returns the number of buffered bytes, excluding an incomplete UTF-8 character at the end. */
    private int wholeCharacters() {
        for (int back = 1; back <= Math.min(3, length); back++) {
            int leadingOnes = Integer.numberOfLeadingZeros(~buffer[length - back] & 0xff) - 24;
            if (leadingOnes != 1) {
                return leadingOnes > back && leadingOnes <= 4 ? length - back : length;
            }
        }
        return length;
    }

    private void emit(int count, LogEntry.Break end) {
        byte[] text = count == buffer.length ? buffer : Arrays.copyOf(buffer, count);
        lines.accept(new LogEntry.Line(source, began, channel, text, continued, end));
        buffer = count == length ? EMPTY : Arrays.copyOfRange(buffer, count, length);
        length -= count;
        continued = end == LogEntry.Break.PIECE;
    }
}
