package dev.reeve.server.site;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/** Has Ctrl-C or SIGTERM interrupt this thread, and holds the process until that has tidied up and closed this. */
public final class InterruptHandler implements AutoCloseable {
    private static final Duration PATIENCE = Duration.ofMinutes(1);

    private final Thread worker = Thread.currentThread();
    private final CountDownLatch tidy = new CountDownLatch(1);

    public InterruptHandler() {
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            interrupt();
            try {
                tidy.await(PATIENCE.toMillis(), TimeUnit.MILLISECONDS);
            } catch (InterruptedException impatient) {
                Thread.currentThread().interrupt();
            }
        }));
    }

    /** The end of this input does so too. It is all that a command hears of an SSH connection that is lost. */
    public void watch(InputStream input) {
        Thread.ofPlatform().daemon().start(() -> {
            try {
                input.transferTo(OutputStream.nullOutputStream());
            } catch (IOException lost) {
                // Which is as much an end.
            }
            interrupt();
        });
    }

    private void interrupt() {
        if (tidy.getCount() > 0) {
            worker.interrupt();
        }
    }

    @Override
    public void close() {
        tidy.countDown();
    }
}
