package dev.reeve.host.volume;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.reeve.base.archive.TarReader;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.LongStream;

/**
 * Follows the headers of a tar stream to check that it is complete. {@code tar} itself accepts zeros, an empty file,
 * and an archive that is truncated between two entries.
 */
final class TarScanner {
    static final int BLOCK_BYTES = 512;
    static final int END_BYTES = 2 * BLOCK_BYTES;

    private static final int MAX_PAX_BYTES = 4 << 20;
    private static final int SIZE_OFFSET = 124;
    private static final int SIZE_BYTES = 12;
    private static final int TYPE_OFFSET = 156;
    private static final int SPARSE_CONTINUED_OFFSET = 482;
    private static final int SPARSE_MAP_CONTINUED_OFFSET = 504;
    private static final int MAX_ODD_BLOCKING_FACTOR = 256;
    private static final int MAX_BLOCKING_FACTOR = 8192;

    private final byte[] block = new byte[BLOCK_BYTES];
    private final ByteArrayOutputStream pax = new ByteArrayOutputStream();
    private int filled;
    private long total;
    private long dataLeft;
    private long paxLeft;
    private long zeros;
    private boolean inSparseMap;
    private boolean expectsEntry;
    private boolean hasEntry;

    /** Returns how many of these bytes come before the end-of-archive marker, if that is among them. */
    int scan(byte[] bytes, int offset, int length) throws IOException {
        int beforeEnd = 0;
        for (int at = 0, step; at < length; at += step) {
            boolean ended = zeros > 0;
            if (dataLeft > 0 && !inSparseMap) {
                step = (int) Math.min(dataLeft, length - at);
                int kept = (int) Math.min(paxLeft, step);
                pax.write(bytes, offset + at, kept);
                paxLeft -= kept;
                dataLeft -= step;
            } else {
                step = Math.min(BLOCK_BYTES - filled, length - at);
                System.arraycopy(bytes, offset + at, block, filled, step);
                filled = (filled + step) % BLOCK_BYTES;
                if (filled == 0) {
                    processBlock();
                }
            }
            beforeEnd += ended || zeros > 0 ? 0 : step;
        }
        total += length;
        return beforeEnd;
    }

    private void processBlock() throws IOException {
        String header = new String(block, ISO_8859_1);
        if (inSparseMap) {
            inSparseMap = block[SPARSE_MAP_CONTINUED_OFFSET] != 0;
        } else if (!header.chars().allMatch(c -> c == 0)) {
            try {
                processHeader(header);
            } catch (IllegalArgumentException | IndexOutOfBoundsException | ArithmeticException damaged) {
                throw invalid();
            }
        } else if (hasEntry && !expectsEntry) {
            zeros += BLOCK_BYTES;
        } else {
            throw invalid();
        }
    }

    /** Concatenated archives are valid, but a single block of zeros means that a header was lost. */
    private void processHeader(String header) throws IOException {
        TarReader.verifyChecksum(header);
        char type = header.charAt(TYPE_OFFSET);
        long size = TarReader.number(header, SIZE_OFFSET, SIZE_BYTES);
        expectsEntry = "xXLK".indexOf(type) >= 0;
        if (!expectsEntry && type != 'g') {
            Map<String, String> records = new HashMap<>();
            TarReader.parsePaxRecords(pax.toString(ISO_8859_1), records);
            pax.reset();
            size = type >= '1' && type <= '6' ? 0 : Long.parseLong(records.getOrDefault("size", Long.toString(size)));
            hasEntry = true;
        }
        paxLeft = type == 'x' || type == 'X' ? size : 0;
        if (size < 0 || paxLeft > MAX_PAX_BYTES - pax.size() || zeros == BLOCK_BYTES) {
            throw invalid();
        }
        zeros = 0;
        dataLeft = Math.addExact(size, -size & (BLOCK_BYTES - 1));
        inSparseMap = type == 'S' && block[SPARSE_CONTINUED_OFFSET] != 0;
    }

    /** Call at the end of the stream. */
    void requireComplete() throws IOException {
        if (zeros < END_BYTES || filled != 0 || !endsInPadding()) {
            throw invalid();
        }
    }

    /** A writer pads only its last record. Additional zeros mean that data is missing, as in a preallocated file. */
    private boolean endsInPadding() {
        return LongStream.rangeClosed(1, MAX_BLOCKING_FACTOR)
                .filter(factor -> factor <= MAX_ODD_BLOCKING_FACTOR || Long.bitCount(factor) == 1)
                .map(factor -> factor * BLOCK_BYTES)
                .anyMatch(record -> zeros - END_BYTES < record && total % record == 0);
    }

    private IOException invalid() {
        return new IOException(
                hasEntry ? "the archive is damaged or cut short" : "that is not a tar archive, or has no entry");
    }
}
