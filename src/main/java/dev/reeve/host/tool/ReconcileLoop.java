package dev.reeve.host.tool;

import java.time.Duration;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;

/** Has the host looked at again whenever there is a doubt, and now and then without one. Doubts that come together share a pass. */
public final class ReconcileLoop {
    public interface Pass {
        void run(boolean doubted);
    }

    private final String name;
    private final Duration leastPause;
    private final Semaphore doubts = new Semaphore(0);
    private final AtomicBoolean started = new AtomicBoolean();

    public ReconcileLoop(String name, Duration leastPause) {
        this.name = name;
        this.leastPause = leastPause;
    }

    /** It is kept until the passes start. */
    public void doubt() {
        doubts.release();
    }

    /** Does nothing the second time. {@code patience} says how long to wait for the next doubt. */
    public void start(Supplier<Duration> patience, Pass pass) {
        if (!started.getAndSet(true)) {
            Thread.ofVirtual().name(name).start(() -> mend(patience, pass));
        }
    }

    private void mend(Supplier<Duration> patience, Pass pass) {
        try {
            while (true) {
                boolean doubted = doubts.tryAcquire(patience.get().toMillis(), TimeUnit.MILLISECONDS);
                doubts.drainPermits();
                pass.run(doubted);
                Thread.sleep(leastPause);
            }
        } catch (InterruptedException shutdown) {
            Thread.currentThread().interrupt();
        }
    }
}
