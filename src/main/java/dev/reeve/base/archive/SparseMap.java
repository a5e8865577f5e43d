package dev.reeve.base.archive;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Maps the stored bytes of a sparse tar entry to their positions in the file. The rest of the file, up to {@code size},
 * is holes. A damaged map throws {@link IllegalArgumentException} or {@link ArithmeticException}.
 */
record SparseMap(List<Extent> extents, long size) {
    static final String PAX_PREFIX = "GNU.sparse.";

    private static final int MAX_EXTENTS = 1 << 20;
    private static final int MAX_DIGITS = 19;
    private static final int GNU_NUMBER_BYTES = 12;
    private static final int GNU_MAP_OFFSET = 386;
    private static final int GNU_CONTINUED_OFFSET = 482;
    private static final int GNU_SIZE_OFFSET = 483;
    private static final int GNU_EXTENSION_CONTINUED_OFFSET = 504;

    record Extent(long offset, long length) {
        long end() {
            return Math.addExact(offset, length);
        }
    }

    SparseMap {
        long end = 0;
        for (Extent extent : extents) {
            require(extent.offset() >= end && extent.length() >= 0);
            end = extent.end();
        }
        require(end <= size);
    }

    long storedBytes() {
        return extents.stream().mapToLong(Extent::length).sum();
    }

    /** Returns the whole file, with zeros for its holes. */
    InputStream expand(InputStream stored) {
        return new BulkInputStream() {
            private long position;
            private int next;

            @Override
            public int read(byte[] bytes, int offset, int length) throws IOException {
                while (next < extents.size() && extents.get(next).end() <= position) {
                    next++;
                }
                if (position == size) {
                    return -1;
                }
                Extent extent = next < extents.size() ? extents.get(next) : new Extent(size, 0);
                int count;
                if (position < extent.offset()) {
                    count = (int) Math.min(length, extent.offset() - position);
                    Arrays.fill(bytes, offset, offset + count, (byte) 0);
                } else {
                    count = stored.read(bytes, offset, (int) Math.min(length, extent.end() - position));
                }
                position += count;
                return count;
            }
        };
    }

    /** Reads the old GNU format, whose map starts in the header and continues in blocks that the size excludes. */
    static SparseMap ofGnu(String header, InputStream archive) throws IOException {
        List<Extent> extents = new ArrayList<>();
        boolean continued = addExtents(header, GNU_MAP_OFFSET, GNU_CONTINUED_OFFSET, extents);
        while (continued) {
            String block = new String(archive.readNBytes(TarReader.BLOCK_BYTES), ISO_8859_1);
            require(block.length() == TarReader.BLOCK_BYTES);
            continued = addExtents(block, 0, GNU_EXTENSION_CONTINUED_OFFSET, extents);
            require(extents.size() <= MAX_EXTENTS);
        }
        return new SparseMap(extents, TarReader.number(header, GNU_SIZE_OFFSET, GNU_NUMBER_BYTES));
    }

    /** Adds a block's extents. Returns the flag at {@code end}, which is true if another block follows. */
    private static boolean addExtents(String block, int start, int end, List<Extent> extents) {
        for (int at = start; at < end && block.charAt(at) != 0; at += 2 * GNU_NUMBER_BYTES) {
            long offset = TarReader.number(block, at, GNU_NUMBER_BYTES);
            extents.add(new Extent(offset, TarReader.number(block, at + GNU_NUMBER_BYTES, GNU_NUMBER_BYTES)));
        }
        return block.charAt(end) != 0;
    }

    /** Reads a PAX map, which is in {@code records} for 0.0 and 0.1, and at the start of {@code contents} for 1.0. */
    static Optional<SparseMap> ofPax(Map<String, String> records, InputStream contents) throws IOException {
        String size = records.getOrDefault(PAX_PREFIX + "realsize", records.get(PAX_PREFIX + "size"));
        String major = records.getOrDefault(PAX_PREFIX + "major", "0");
        String map = records.getOrDefault(PAX_PREFIX + "map", "");
        if (size == null) {
            require(major.equals("0") && map.isEmpty());
            return Optional.empty();
        }
        String version = major + "." + records.getOrDefault(PAX_PREFIX + "minor", "0");
        if (!major.equals("0") && !version.equals("1.0")) {
            throw new IOException("it has a sparse file in a format newer than GNU tar's 1.0");
        }
        return Optional.of(new SparseMap(major.equals("0") ? parse(map) : read(contents), Long.parseLong(size)));
    }

    private static List<Extent> parse(String map) {
        String[] numbers = map.isEmpty() ? new String[0] : map.split(",", -1);
        require(numbers.length % 2 == 0);
        List<Extent> extents = new ArrayList<>();
        for (int i = 0; i < numbers.length; i += 2) {
            extents.add(new Extent(Long.parseLong(numbers[i]), Long.parseLong(numbers[i + 1])));
        }
        return extents;
    }

    /** Reads a count followed by offsets and lengths, one number per line, padded to a whole block. */
    private static List<Extent> read(InputStream contents) throws IOException {
        String first = line(contents);
        int count = Integer.parseInt(first);
        require(count >= 0 && count <= MAX_EXTENTS);
        long used = first.length() + 1L;
        List<Extent> extents = new ArrayList<>();
        while (extents.size() < count) {
            String offset = line(contents);
            String length = line(contents);
            used += offset.length() + length.length() + 2;
            extents.add(new Extent(Long.parseLong(offset), Long.parseLong(length)));
        }
        contents.readNBytes((int) (-used & (TarReader.BLOCK_BYTES - 1)));
        return extents;
    }

    private static String line(InputStream contents) throws IOException {
        StringBuilder digits = new StringBuilder();
        for (int next = contents.read(); next != '\n'; next = contents.read()) {
            if (next < 0) {
                throw new EOFException("the map of a sparse file is cut short");
            }
            require(digits.length() < MAX_DIGITS);
            digits.append((char) next);
        }
        return digits.toString();
    }

    private static void require(boolean condition) {
        if (!condition) {
            throw new IllegalArgumentException("a damaged map of a sparse file");
        }
    }
}
