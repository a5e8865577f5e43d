package dev.reeve.host.logs;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.reeve.base.linux.Directories;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * One log file and its index. Both stay open, so rotation cannot affect a reader. {@code base} is the total size of all
 * earlier segments. See docs/internals/formats.md.
 */
record LogSegment(long number, long base, FileWindow index, FileWindow data) implements Closeable {
    private static final Pattern INDEX_NAME = Pattern.compile("(\\d{13,18})\\.idx");
    private static final String MAGIC = "REEVIDX";
    private static final char VERSION = '1';
    private static final int ENTRY_BYTES = 16; // also the size of the header
    private static final int DATA_BYTES_PER_INDEX_BYTE = 8;

    static final int MAX_WINDOW_BYTES = 32 << 10;

    /** An entry of the index. It covers the bytes from {@code offset} to the next entry's. */
    record Span(long value, long offset, int run, int kind) {
        static final int STDERR = 2;
        static final int LOST = 3;

        Instant time() {
            return Instant.EPOCH.plus(value, ChronoUnit.MICROS);
        }
    }

    /** Returns the segment numbers, oldest first. */
    static List<Long> numbers(Path directory) throws IOException {
        return Directories.list(directory).stream()
                .map(file -> INDEX_NAME.matcher(file.getFileName().toString()))
                .filter(Matcher::matches)
                .map(name -> Long.valueOf(name.group(1)))
                .sorted()
                .toList();
    }

    /** Returns empty if the segment is deleted or still being created. Buffers up to {@code windowBytes} of data. */
    static Optional<LogSegment> open(Path directory, long number, int windowBytes) throws IOException {
        Path indexFile = directory.resolve(String.format(Locale.ROOT, "%013d.idx", number));
        FileWindow index = FileWindow.open(indexFile, windowBytes / DATA_BYTES_PER_INDEX_BYTE);
        if (index == null) {
            return Optional.empty();
        }
        FileWindow data = null;
        try {
            ByteBuffer header = index.read(0, ENTRY_BYTES);
            if (header.remaining() == ENTRY_BYTES && isKnown(header, indexFile)) {
                data = openData(directory, number, indexFile, windowBytes);
            }
            return data == null
                    ? Optional.empty()
                    : Optional.of(new LogSegment(number, header.getLong(Long.BYTES), index, data));
        } finally {
            if (data == null) {
                index.close();
            }
        }
    }

    private static boolean isKnown(ByteBuffer header, Path file) throws IOException {
        String magic = ISO_8859_1.decode(header.slice(0, Long.BYTES)).toString();
        if (magic.startsWith(MAGIC) && magic.charAt(MAGIC.length()) != VERSION) {
            throw new IOException(file + " was written by a newer Reeve. Use that version");
        }
        return magic.startsWith(MAGIC);
    }

    /** {@code current.log} belongs to this segment if the segment is neither sealed nor deleted after it was opened. */
    private static @Nullable FileWindow openData(Path directory, long number, Path indexFile, int windowBytes)
            throws IOException {
        FileWindow current = FileWindow.open(directory.resolve("current.log"), windowBytes);
        boolean ours = false;
        try {
            FileWindow sealed =
                    FileWindow.open(directory.resolve(String.format(Locale.ROOT, "%013d.log", number)), windowBytes);
            ours = sealed == null && Files.exists(indexFile);
            return ours ? current : sealed;
        } finally {
            if (current != null && !ours) {
                current.close();
            }
        }
    }

    long size() throws IOException {
        return data.size();
    }

    /** Returns up to one buffer of data between {@code offset} and {@code limit}. */
    ByteBuffer bytes(long offset, long limit) throws IOException {
        return data.read(offset, limit - offset);
    }

    /** Returns null past the last span. */
    @Nullable
    Span span(long position) throws IOException {
        ByteBuffer entry = index.read((position + 1) * ENTRY_BYTES, ENTRY_BYTES);
        if (entry.remaining() < ENTRY_BYTES) {
            return null;
        }
        long value = entry.getLong();
        long offset = Integer.toUnsignedLong(entry.getInt());
        int runAndKind = entry.getInt();
        return new Span(value, offset, runAndKind >>> 8, runAndKind & 0xff);
    }

    /** Returns the position of the span that covers {@code offset}. */
    long spanAt(long offset) throws IOException {
        long low = 0;
        long high = index.size() / ENTRY_BYTES - 2;
        while (low < high) {
            long middle = (low + high + 1) >>> 1;
            Span span = span(middle);
            if (span != null && span.offset() <= offset) {
                low = middle;
            } else {
                high = middle - 1;
            }
        }
        return low;
    }

    @Override
    public void close() throws IOException {
        try (index) {
            data.close();
        }
    }
}
