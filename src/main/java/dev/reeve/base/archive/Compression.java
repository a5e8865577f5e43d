package dev.reeve.base.archive;

import com.github.luben.zstd.ZstdInputStreamNoFinalizer;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.HexFormat;
import java.util.zip.GZIPInputStream;
import org.apache.commons.compress.compressors.bzip2.BZip2CompressorInputStream;
import org.tukaani.xz.XZInputStream;

/** Decompresses gzip, bzip2, xz and zstd. It identifies the format by its first bytes, because labels are often wrong. */
public final class Compression {
    private static final int BUFFER_BYTES = 64 << 10;
    private static final int MAGIC_BYTES = 10;
    private static final int MAX_XZ_KILOBYTES = 256 << 10;

    private Compression() {}

    /** Returns the decompressed data, or the same data if it is not compressed. The result supports {@code mark}. */
    public static InputStream decompress(InputStream compressed) throws IOException {
        BufferedInputStream input = new BufferedInputStream(compressed, BUFFER_BYTES);
        input.mark(MAGIC_BYTES);
        String magic = HexFormat.of().formatHex(input.readNBytes(MAGIC_BYTES));
        input.reset();
        if (magic.startsWith("1f8b")) {
            return new BufferedInputStream(new GZIPInputStream(input, BUFFER_BYTES), BUFFER_BYTES);
        }
        if (magic.startsWith("fd377a58")) {
            return new BufferedInputStream(new XZInputStream(input, MAX_XZ_KILOBYTES), BUFFER_BYTES);
        }
        // "BZh" could begin a file name in a tar header, so the first block's magic number must match too.
        if (magic.matches("425a683[1-9]314159265359")) {
            return new BufferedInputStream(new BZip2CompressorInputStream(input, true), BUFFER_BYTES);
        }
        // A zstd stream can begin with a skippable frame.
        if (!magic.matches("(28b52ffd|5.2a4d18).*")) {
            return input;
        }
        try {
            return new BufferedInputStream(new ZstdInputStreamNoFinalizer(input), BUFFER_BYTES);
        } catch (UnsatisfiedLinkError | NoClassDefFoundError missing) {
            throw zstdUnavailable(missing);
        }
    }

    public static IOException zstdUnavailable(LinkageError cause) {
        return new IOException("zstd's library cannot be loaded; /tmp may be mounted noexec", cause);
    }
}
