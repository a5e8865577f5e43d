package dev.reeve.server.site;

import dev.reeve.base.concurrent.Threads;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/** Turns Ctrl-C or SIGTERM into an interrupt of the creating thread, and delays the exit until it is closed. */
public final class InterruptHandler implements AutoCloseable {
    private static final Duration CLEANUP_TIMEOUT = Duration.ofMinutes(1);

    private final Thread worker = Thread.currentThread();
    private final CountDownLatch closed = new CountDownLatch(1);

    public InterruptHandler() {
        Runtime.getRuntime().addShutdownHook(new Thread(Threads.untilInterrupted(() -> {
            interrupt();
            closed.await(CLEANUP_TIMEOUT.toMillis(), TimeUnit.MILLISECONDS);
        })));
    }

    /** Also interrupts at the end of this input, which is the only sign of a lost SSH connection. */
    public void watch(InputStream input) {
        Thread.ofPlatform().daemon().start(() -> {
            try {
                input.transferTo(OutputStream.nullOutputStream());
            } catch (IOException lost) {
                // Treated as the end of the input.
            }
            interrupt();
        });
    }

    private void interrupt() {
        if (closed.getCount() > 0) {
            worker.interrupt();
        }
    }

    @Override
    public void close() {
        closed.countDown();
    }
}
