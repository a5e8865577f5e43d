package dev.reeve.host.volume;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.base.archive.Compression;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Arrays;
import java.util.Locale;

/**
 * Turns a tar stream into a volume backup. The backup begins with a comment that names the volume. Only {@link
 * #complete} writes the end-of-archive marker, so an interrupted backup never looks complete.
 */
public final class BackupArchive extends OutputStream {
    private static final int BLOCK_BYTES = TarScanner.BLOCK_BYTES;
    private static final int RECORD_BYTES = 20 * BLOCK_BYTES;
    private static final String FAILURE_TEXT = "This backup failed.\n";

    private final OutputStream output;
    private final byte[] label;
    private final TarScanner scanner = new TarScanner();
    private final byte[] block = new byte[BLOCK_BYTES];
    private int filled;
    private long written;

    BackupArchive(String volume, OutputStream output) {
        this.output = output;
        this.label = label(volume);
    }

    /** Returns true if a file is an earlier backup of this volume, which a new backup may replace. */
    public static boolean isOf(String volume, Path file) throws IOException {
        byte[] label = label(volume);
        byte[] head;
        try (InputStream packed = Files.newInputStream(file);
                InputStream plain = Compression.decompress(packed)) {
            head = plain.readNBytes(label.length);
        } catch (IOException unreadable) {
            return false;
        }
        // An unlabelled backup is recognised by its mode, and by the first header that GNU tar or a guest writes.
        return Arrays.equals(head, label)
                || (new String(head, ISO_8859_1).matches("(?s)(?=\\./PaxHeaders[.0-9]*/\\.\0|entry\0).{156}x.*")
                        && Files.getPosixFilePermissions(file).equals(PosixFilePermissions.fromString("rw-------")));
    }

    /** Returns a pax global header with a comment, which tar readers ignore. */
    private static byte[] label(String volume) {
        String text = " comment=Reeve backup of the volume " + volume + "\n";
        int length = text.length() + Integer.toString(text.length()).length();
        byte[] record = ((text.length() + Integer.toString(length).length()) + text).getBytes(UTF_8);
        byte[] label = new byte[BLOCK_BYTES + Math.ceilDiv(record.length, BLOCK_BYTES) * BLOCK_BYTES];
        put(label, 0, "pax_global_header");
        put(label, 100, String.format(Locale.ROOT, "%07o\0%07o\0%07o\0%011o\0%011o\0", 0600, 0, 0, record.length, 0));
        put(label, 148, " ".repeat(8) + "g");
        put(label, 257, "ustar\0" + "00");
        int checksum = new String(label, ISO_8859_1).chars().sum();
        put(label, 148, String.format(Locale.ROOT, "%06o\0", checksum));
        System.arraycopy(record, 0, label, BLOCK_BYTES, record.length);
        return label;
    }

    private static void put(byte[] header, int offset, String field) {
        System.arraycopy(field.getBytes(ISO_8859_1), 0, header, offset, field.length());
    }

    @Override
    public void write(int one) throws IOException {
        write(new byte[] {(byte) one}, 0, 1);
    }

    /** Forwards whole blocks only, because a partial block could be the start of the end-of-archive marker. */
    @Override
    public synchronized void write(byte[] bytes, int offset, int length) throws IOException {
        int first = filled == 0 ? 0 : Math.min(length, BLOCK_BYTES - filled);
        System.arraycopy(bytes, offset, block, filled, first);
        filled += first;
        if (filled == BLOCK_BYTES) {
            forward(block, 0, BLOCK_BYTES);
            filled = 0;
        }
        int rest = (length - first) % BLOCK_BYTES;
        forward(bytes, offset + first, length - first - rest);
        System.arraycopy(bytes, offset + length - rest, block, filled, rest);
        filled += rest;
    }

    private void forward(byte[] blocks, int offset, int length) throws IOException {
        int count = scanner.scan(blocks, offset, length);
        if (count > 0) {
            if (written == 0) {
                output.write(label);
                written = label.length;
            }
            output.write(blocks, offset, count);
            written += count;
        }
    }

    /** Writes the end-of-archive marker. Call only after the whole volume has been written. */
    synchronized void complete() throws IOException {
        scanner.requireComplete();
        output.write(new byte[TarScanner.END_BYTES + Math.floorMod(-written - TarScanner.END_BYTES, RECORD_BYTES)]);
    }

    /** Marks the backup as failed with an invalid header, because other tar readers accept a missing end marker. */
    synchronized void markFailed() {
        try {
            if (written > 0) {
                output.write(FAILURE_TEXT.repeat(BLOCK_BYTES).getBytes(UTF_8), 0, TarScanner.END_BYTES);
            }
        } catch (IOException readerGone) {
            // The caller reports the original failure.
        }
    }
}
