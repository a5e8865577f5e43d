package dev.reeve.host.volume;

import dev.reeve.base.archive.BulkInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import org.jspecify.annotations.Nullable;

/** Passes a tar archive on, and remembers what is wrong with it, since its reader sees a failure only as its end. */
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
                scanner.expectComplete();
                complete = true;
            } else {
                scanner.scan(buffer, offset, count);
            }
            return count;
        } catch (EOFException cut) {
            throw remember(cutShort());
        } catch (IOException other) {
            throw remember(other);
        }
    }

    private IOException remember(IOException found) {
        failure = found;
        return found;
    }

    /** Throws what was wrong with the part that has been read. */
    void expectSound() throws IOException {
        IOException found = failure;
        if (found != null) {
            throw found;
        }
    }

    void expectComplete() throws IOException {
        expectSound();
        if (!complete) {
            throw cutShort();
        }
    }

    private static IOException cutShort() {
        return new IOException("the archive is damaged or cut short");
    }
}
