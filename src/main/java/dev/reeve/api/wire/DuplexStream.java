package dev.reeve.api.wire;

import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;

/** A two-way byte stream. {@code closer} never blocks, and makes every read and write fail. */
public record DuplexStream(InputStream in, OutputStream out, Runnable closer) implements AutoCloseable {
    private static final int BUFFER_BYTES = 16 << 10;

    public static DuplexStream buffered(InputStream in, OutputStream out, Runnable closer) {
        return new DuplexStream(
                new BufferedInputStream(in, BUFFER_BYTES), new BufferedOutputStream(out, BUFFER_BYTES), closer);
    }

    @Override
    public void close() {
        closer.run();
    }

    /** Copies bytes in both directions until either stream ends. */
    public void splice(DuplexStream other) throws InterruptedException {
        Thread back = Thread.startVirtualThread(() -> {
            pump(other.in, out);
            close();
        });
        pump(in, other.out);
        other.close();
        back.join();
    }

    private static void pump(InputStream from, OutputStream to) {
        byte[] buffer = new byte[BUFFER_BYTES];
        try {
            for (int count = from.read(buffer); count >= 0; count = from.read(buffer)) {
                to.write(buffer, 0, count);
                to.flush();
            }
        } catch (IOException ended) {
            // The caller closes the other stream, which tells its peer.
        }
    }
}
