package dev.reeve.logs;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Optional;

/** A point in an instance's log. */
record Place(long segment, long offset) {
    static final Place BEGINNING = new Place(0, 0);

    private static final int STRIDE_BYTES = Segment.MAX_WINDOW_BYTES;

    /** Where the log ends now. */
    static Place end(Path folder) throws IOException {
        for (long number : Segment.numbers(folder).reversed()) {
            Optional<Segment> opened = Segment.open(folder, number, STRIDE_BYTES);
            if (opened.isPresent()) {
                try (Segment segment = opened.get()) {
                    return new Place(number, segment.size());
                }
            }
        }
        return BEGINNING;
    }

    /** The start of a line that has at least {@code lines} between it and here, found by reading backwards. */
    Place back(Path folder, long lines) throws IOException {
        long newlines = 0;
        for (long number : Segment.numbers(folder).reversed()) {
            Optional<Segment> opened = number > segment ? Optional.empty() : Segment.open(folder, number, STRIDE_BYTES);
            if (opened.isPresent()) {
                try (Segment earlier = opened.get()) {
                    for (long limit = number == segment ? offset : earlier.size(); limit > 0; ) {
                        long from = Math.max(0, limit - STRIDE_BYTES);
                        ByteBuffer bytes = earlier.bytes(from, limit);
                        for (int i = bytes.limit() - 1; i >= 0; i--) {
                            if (bytes.get(i) == '\n' && ++newlines > lines) {
                                return new Place(number, from + i + 1);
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
