package dev.reeve.base.archive;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.reeve.base.archive.SparseMap.Extent;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.RandomAccessFile;
import java.math.BigInteger;
import java.nio.file.Path;
import java.time.DateTimeException;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/**
 * Reads ustar, PAX and GNU archives. Names and attributes are raw bytes, one per character. Commons Compress is not
 * used because it decodes PAX values as UTF-8, which corrupts binary values such as file capabilities.
 */
public final class TarReader {
    static final int BLOCK_BYTES = 512;

    private static final int BUFFER_BYTES = 64 << 10;
    private static final int MAX_HEADER_BYTES = 1 << 20;
    private static final String ATTRIBUTE = "SCHILY.xattr.";
    private static final Set<String> SPARSE_EXTENT_KEYS =
            Set.of(SparseMap.PAX_PREFIX + "offset", SparseMap.PAX_PREFIX + "numbytes");

    /** An archive entry. {@code type} is tar's type flag, with '0' for every kind of regular file. */
    public record Entry(
            String name,
            char type,
            String link,
            int mode,
            long uid,
            long gid,
            Instant time,
            long major,
            long minor,
            Map<String, String> attributes) {}

    private final InputStream input;
    private long remainingBytes;
    private int padding;
    private @Nullable SparseMap sparse;
    private final byte[] buffer = new byte[BUFFER_BYTES];

    public TarReader(InputStream input) {
        this.input = input;
    }

    /** Advances to the next entry. Returns empty at the end of the archive. */
    public Optional<Entry> next() throws IOException {
        Map<String, String> extended = new LinkedHashMap<>();
        while (true) {
            contents().transferTo(OutputStream.nullOutputStream());
            input.readNBytes(padding); // some writers omit the padding after the last file
            String header = new String(input.readNBytes(BLOCK_BYTES), ISO_8859_1);
            if (header.chars().allMatch(c -> c == 0)) {
                return Optional.empty();
            }
            try {
                verifyChecksum(header);
                char type = header.charAt(156);
                begin(number(header, 124, 12));
                switch (type) {
                    case 'L' -> extended.put("path", text(readMetadata(), 0, MAX_HEADER_BYTES));
                    case 'K' -> extended.put("linkpath", text(readMetadata(), 0, MAX_HEADER_BYTES));
                    case 'x', 'X' -> parsePaxRecords(readMetadata(), extended);
                    case 'g', 'V' -> {} // global records, and the archive's label
                    default -> {
                        return Optional.of(entry(header, type, extended));
                    }
                }
            } catch (IllegalArgumentException
                    | IndexOutOfBoundsException
                    | ArithmeticException
                    | DateTimeException damaged) {
                throw new IOException("it is not a tar archive, or is damaged", damaged);
            }
        }
    }

    /** Writes the current entry's contents into an empty file. The holes of a sparse entry stay holes. */
    public void extractTo(Path file) throws IOException {
        SparseMap map = sparse != null ? sparse : new SparseMap(List.of(new Extent(0, remainingBytes)), remainingBytes);
        InputStream stored = contents();
        try (RandomAccessFile output = new RandomAccessFile(file.toFile(), "rw")) {
            for (Extent extent : map.extents()) {
                output.seek(extent.offset());
                for (long remaining = extent.length(); remaining > 0; ) {
                    int count = stored.read(buffer, 0, (int) Math.min(remaining, buffer.length));
                    output.write(buffer, 0, count);
                    remaining -= count;
                }
            }
            if (sparse != null) {
                output.setLength(map.size());
            }
        }
    }

    /** Returns the current entry's contents, with zeros for the holes of a sparse file. */
    public InputStream expanded() {
        return sparse == null ? contents() : sparse.expand(contents());
    }

    /** Returns the unread part of the current entry, as it is stored. */
    private InputStream contents() {
        return new BulkInputStream() {
            @Override
            public int read(byte[] bytes, int offset, int length) throws IOException {
                if (remainingBytes == 0) {
                    return -1;
                }
                int count = input.read(bytes, offset, (int) Math.min(length, remainingBytes));
                if (count < 0) {
                    throw new EOFException("the archive is cut short");
                }
                remainingBytes -= count;
                return count;
            }
        };
    }

    private Entry entry(String header, char letter, Map<String, String> extended) throws IOException {
        String prefix = header.startsWith("ustar\0", 257) ? text(header, 345, 155) : "";
        String path = extended.getOrDefault("path", (prefix.isEmpty() ? "" : prefix + "/") + text(header, 0, 100));
        String name = extended.getOrDefault(SparseMap.PAX_PREFIX + "name", path);
        String link = extended.getOrDefault("linkpath", text(header, 157, 100));
        if ((name + link).indexOf('\0') >= 0) {
            throw new IllegalArgumentException("a NUL in a name");
        }
        char type = letter == 0 || letter == '7' || letter == 'S' ? '0' : letter;
        begin(type != '0' ? 0 : extended.containsKey("size") ? Long.parseLong(extended.get("size")) : remainingBytes);
        sparse = letter == 'S'
                ? SparseMap.ofGnu(header, input)
                : type == '0' ? SparseMap.ofPax(extended, contents()).orElse(null) : null;
        if (sparse != null && sparse.storedBytes() != remainingBytes) {
            throw new IllegalArgumentException("a sparse file's map disagrees with its size");
        }
        Map<String, String> attributes = new LinkedHashMap<>();
        extended.forEach((key, value) -> {
            if (key.startsWith(ATTRIBUTE)) {
                attributes.put(key.substring(ATTRIBUTE.length()), value);
            }
        });
        String mtime = extended.get("mtime");
        boolean isDevice = type == '3' || type == '4';
        return new Entry(
                name,
                type == '0' && name.endsWith("/") ? '5' : type,
                link,
                (int) number(header, 100, 8) & 07777,
                extended.containsKey("uid") ? Long.parseLong(extended.get("uid")) : number(header, 108, 8),
                extended.containsKey("gid") ? Long.parseLong(extended.get("gid")) : number(header, 116, 8),
                mtime != null ? time(mtime) : Instant.ofEpochSecond(number(header, 136, 12)),
                isDevice ? number(header, 329, 8) : 0,
                isDevice ? number(header, 337, 8) : 0,
                attributes);
    }

    private void begin(long size) {
        if (size < 0) {
            throw new IllegalArgumentException("a negative size");
        }
        remainingBytes = size;
        padding = (int) (-size & (BLOCK_BYTES - 1));
    }

    private String readMetadata() throws IOException {
        if (remainingBytes > MAX_HEADER_BYTES) {
            throw new IllegalArgumentException("the header is too long");
        }
        return new String(contents().readAllBytes(), ISO_8859_1);
    }

    /**
     * Parses PAX records, each of which is {@code LENGTH KEY=VALUE} and a newline. The repeated keys of sparse format
     * 0.0 are joined into the single map of format 0.1.
     */
    public static void parsePaxRecords(String text, Map<String, String> extended) {
        StringJoiner map = new StringJoiner(",");
        int at = 0;
        while (at < text.length()) {
            int space = text.indexOf(' ', at);
            int end = at + Integer.parseInt(text, at, space, 10);
            String[] pair = text.substring(space + 1, end - 1).split("=", 2);
            extended.put(pair[0], pair[1]);
            if (SPARSE_EXTENT_KEYS.contains(pair[0])) {
                map.add(pair[1]);
            }
            at = end;
        }
        if (map.length() > 0) {
            extended.put(SparseMap.PAX_PREFIX + "map", map.toString());
        }
    }

    private static Instant time(String seconds) {
        String[] parts = seconds.split("\\.", 2);
        long nanoseconds = parts.length == 1 ? 0 : Long.parseLong((parts[1] + "000000000").substring(0, 9));
        return Instant.ofEpochSecond(Long.parseLong(parts[0]), seconds.startsWith("-") ? -nanoseconds : nanoseconds);
    }

    /** Throws an {@link IllegalArgumentException} unless the header's checksum is right. */
    public static void verifyChecksum(String header) {
        String blanked = header.substring(0, 148) + " ".repeat(8) + header.substring(156, BLOCK_BYTES);
        long stated = number(header, 148, 8);
        if (stated != blanked.chars().sum()
                && stated != blanked.chars().map(c -> (byte) c).sum()) {
            throw new IllegalArgumentException("a wrong checksum");
        }
    }

    /** Reads a numeric header field, in octal or in GNU's base 256. */
    public static long number(String header, int offset, int length) {
        if (header.charAt(offset) >= 0x80) {
            byte[] digits = header.substring(offset, offset + length).getBytes(ISO_8859_1);
            digits[0] = (byte) (digits[0] << 1 >> 1 & (header.charAt(offset) == 0xff ? 0xff : 0x7f));
            return new BigInteger(digits).longValueExact();
        }
        String digits = text(header, offset, length).strip();
        return digits.isEmpty() ? 0 : Long.parseLong(digits, 8);
    }

    private static String text(String header, int offset, int length) {
        String field = header.substring(offset, Math.min(header.length(), offset + length));
        return field.indexOf('\0') < 0 ? field : field.substring(0, field.indexOf('\0'));
    }
}
