package dev.reeve.host.logs;

import dev.reeve.base.linux.CurrentProcess;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/**
 * Limits all log readers together to half the cores. Preemption is not enough, because each garbage collection pauses
 * the agent's loop until every busy thread has been scheduled. There is no lock, so a reader that waits for its client
 * does not delay the others.
 */
final class ReadThrottle {
    private static final long SLICE_NANOS = Duration.ofMillis(2).toNanos();
    private static final double CORES = Runtime.getRuntime().availableProcessors() / 2.0;

    /** The {@link System#nanoTime} at which the readers are back within their CPU budget. */
    private static final AtomicLong RESUME_AT = new AtomicLong(System.nanoTime());

    private static final ThreadLocal<Long> CHARGED = ThreadLocal.withInitial(CurrentProcess::threadCpuNanos);

    private ReadThrottle() {}

    /** Charges this thread's CPU time, and waits while the readers are over budget. An interrupt ends the wait. */
    static void pace() {
        long used = CurrentProcess.threadCpuNanos() - CHARGED.get();
        if (used >= SLICE_NANOS) {
            CHARGED.set(CHARGED.get() + used);
            long now = System.nanoTime();
            long resumeAt = RESUME_AT.updateAndGet(before -> Math.max(before, now - used) + (long) (used / CORES));
            LockSupport.parkNanos(resumeAt - now);
        }
    }
}
