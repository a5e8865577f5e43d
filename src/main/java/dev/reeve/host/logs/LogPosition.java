package dev.reeve.host.logs;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Optional;

/** A point in an instance's log. */
record LogPosition(long segment, long offset) {
    static final LogPosition BEGINNING = new LogPosition(0, 0);

    private static final int STRIDE_BYTES = LogSegment.MAX_WINDOW_BYTES;

    static LogPosition end(Path directory) throws IOException {
        for (long number : LogSegment.numbers(directory).reversed()) {
            Optional<LogSegment> opened = LogSegment.open(directory, number, STRIDE_BYTES);
            if (opened.isPresent()) {
                try (LogSegment segment = opened.get()) {
                    return new LogPosition(number, segment.size());
                }
            }
        }
        return BEGINNING;
    }

    /** Scans backwards to the start of a line that is at least {@code lines} lines before this position. */
    LogPosition back(Path directory, long lines) throws IOException {
        long newlines = 0;
        for (long number : LogSegment.numbers(directory).reversed()) {
            Optional<LogSegment> opened =
                    number > segment ? Optional.empty() : LogSegment.open(directory, number, STRIDE_BYTES);
            if (opened.isPresent()) {
                try (LogSegment earlier = opened.get()) {
                    for (long limit = number == segment ? offset : earlier.size(); limit > 0; ) {
                        long from = Math.max(0, limit - STRIDE_BYTES);
                        ByteBuffer bytes = earlier.bytes(from, limit);
                        for (int i = bytes.limit() - 1; i >= 0; i--) {
                            if (bytes.get(i) == '\n' && ++newlines > lines) {
                                return new LogPosition(number, from + i + 1);
                            }
                        }
                        limit = from;
                    }
                }
            }
        }
        return BEGINNING;
    }
}
