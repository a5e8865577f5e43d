package dev.reeve.host.logs;

import dev.reeve.base.linux.CurrentProcess;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/**
 * Holds all readers of logs together to half the cores. Preemption alone is not enough: every garbage collection stops
 * the agent's loop until each busy thread has had its turn on a core. No lock is held, so a reader that waits for its
 * client delays no other.
 */
final class ReadThrottle {
    private static final long SLICE_NANOS = Duration.ofMillis(2).toNanos();
    private static final double CORES = Runtime.getRuntime().availableProcessors() / 2.0;

    /** When the CPU time that has been used so far is paid for, by {@link System#nanoTime}. */
    private static final AtomicLong PAID_AT = new AtomicLong(System.nanoTime());

    private static final ThreadLocal<Long> CHARGED = ThreadLocal.withInitial(CurrentProcess::threadCpuNanos);

    private ReadThrottle() {}

    /** Charges the CPU time of this thread, and waits while the readers are over their share. An interrupt ends the wait. */
    static void pace() {
        long used = CurrentProcess.threadCpuNanos() - CHARGED.get();
        if (used >= SLICE_NANOS) {
            CHARGED.set(CHARGED.get() + used);
            long now = System.nanoTime();
            long paidAt = PAID_AT.updateAndGet(before -> Math.max(before, now - used) + (long) (used / CORES));
            LockSupport.parkNanos(paidAt - now);
        }
    }
}
