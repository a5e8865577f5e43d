package dev.reeve.host.volume;

import dev.reeve.base.archive.BulkInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import org.jspecify.annotations.Nullable;

/** Validates a tar stream as it is read. It records any failure, because the tar process sees only end of input. */
final class CheckedTar extends BulkInputStream {
    private final InputStream input;
    private final TarScanner scanner = new TarScanner();
    private volatile @Nullable IOException failure;
    private volatile boolean complete;

    CheckedTar(InputStream input) {
        this.input = input;
    }

    @Override
    public int read(byte[] buffer, int offset, int length) throws IOException {
        try {
            int count = input.read(buffer, offset, length);
            if (count < 0) {
                scanner.requireComplete();
                complete = true;
            } else {
                scanner.scan(buffer, offset, count);
            }
            return count;
        } catch (IOException cause) {
            IOException found = cause instanceof EOFException ? truncated() : cause;
            failure = found;
            throw found;
        }
    }

    /** Throws the failure that was found in the data read so far, if any. */
    void throwIfFailed() throws IOException {
        IOException found = failure;
        if (found != null) {
            throw found;
        }
    }

    void requireComplete() throws IOException {
        throwIfFailed();
        if (!complete) {
            throw truncated();
        }
    }

    private static IOException truncated() {
        return new IOException("the archive is damaged or cut short");
    }
}
