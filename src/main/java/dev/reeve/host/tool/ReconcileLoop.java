package dev.reeve.host.tool;

import dev.reeve.base.concurrent.Threads;
import java.time.Duration;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** Reconciles on request and periodically. Requests that arrive together share one pass. */
public final class ReconcileLoop {

    private final String name;
    private final Duration minInterval;
    private final Semaphore requests = new Semaphore(0);
    private final AtomicBoolean started = new AtomicBoolean();

    public ReconcileLoop(String name, Duration minInterval) {
        this.name = name;
        this.minInterval = minInterval;
    }

    /** Requests a pass. A request that arrives before {@link #start} is remembered. */
    public void request() {
        requests.release();
    }

    /** Starts the loop once. {@code period} is the longest wait. {@code pass} gets true if it was requested. */
    public void start(Supplier<Duration> period, Consumer<Boolean> pass) {
        if (!started.getAndSet(true)) {
            Thread.ofVirtual().name(name).start(Threads.untilInterrupted(() -> loop(period, pass)));
        }
    }

    private void loop(Supplier<Duration> period, Consumer<Boolean> pass) throws InterruptedException {
        while (true) {
            boolean requested = requests.tryAcquire(period.get().toMillis(), TimeUnit.MILLISECONDS);
            requests.drainPermits();
            pass.accept(requested);
            Thread.sleep(minInterval);
        }
    }
}
