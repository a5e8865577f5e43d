package dev.reeve.api.web;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.api.logs.StreamSink;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/**
 * A streamed response that sends filler while it is idle, because only a write detects a disconnected client. That
 * interrupts the request's thread, even during a search.
 */
final class StreamHeartbeat implements StreamSink<String>, AutoCloseable {
    private static final Duration INTERVAL = Duration.ofSeconds(2);

    private final OutputStream output;
    private final String filler;
    private final Thread request = Thread.currentThread();
    private final CountDownLatch closed = new CountDownLatch(1);
    private boolean written;

    private StreamHeartbeat(OutputStream output, String filler) {
        this.output = output;
        this.filler = filler;
    }

    /** Call on the request's thread. {@code filler} must be text that the client ignores. */
    static StreamHeartbeat start(OutputStream output, String filler) {
        StreamHeartbeat heartbeat = new StreamHeartbeat(output, filler);
        Thread.startVirtualThread(heartbeat::run);
        return heartbeat;
    }

    @Override
    public synchronized void accept(String text) throws IOException {
        written = true;
        output.write(text.getBytes(UTF_8));
    }

    @Override
    public synchronized void caughtUp() throws IOException {
        output.flush();
    }

    private void run() {
        try {
            while (!closed.await(INTERVAL.toMillis(), TimeUnit.MILLISECONDS)) {
                beat();
            }
        } catch (IOException | InterruptedException clientGone) {
            request.interrupt();
        }
    }

    private synchronized void beat() throws IOException {
        if (closed.getCount() > 0) {
            if (!written) {
                accept(filler);
            }
            written = false;
            output.flush();
        }
    }

    @Override
    public synchronized void close() {
        closed.countDown();
    }
}
