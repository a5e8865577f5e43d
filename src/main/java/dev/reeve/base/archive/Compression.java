package dev.reeve.base.archive;

import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.HexFormat;
import java.util.zip.GZIPInputStream;

/** Tells how a layer or an archive is packed by its first bytes, since labels are often wrong. */
public final class Compression {
    private static final int BUFFER_BYTES = 64 << 10;

    private static final int MAX_XZ_KILOBYTES = 256 << 10;

    private Compression() {}

    public static InputStream undo(InputStream packed) throws IOException {
        BufferedInputStream input = new BufferedInputStream(packed, BUFFER_BYTES);
        input.mark(Integer.BYTES);
        String head = HexFormat.of().formatHex(input.readNBytes(Integer.BYTES));
        input.reset();
        if (head.startsWith("1f8b")) {
            return new BufferedInputStream(new GZIPInputStream(input, BUFFER_BYTES), BUFFER_BYTES);
        }
        if (head.equals("fd377a58")) {
            return new BufferedInputStream(new org.tukaani.xz.XZInputStream(input, MAX_XZ_KILOBYTES), BUFFER_BYTES);
        }
        // A zstd stream may begin with a frame that is to be skipped.
        if (!head.matches("28b52ffd|5.2a4d18")) {
            return input;
        }
        try {
            return new BufferedInputStream(new com.github.luben.zstd.ZstdInputStreamNoFinalizer(input), BUFFER_BYTES);
        } catch (UnsatisfiedLinkError | NoClassDefFoundError missing) {
            throw new IOException("zstd's library cannot be loaded; /tmp may be mounted noexec", missing);
        }
    }
}
