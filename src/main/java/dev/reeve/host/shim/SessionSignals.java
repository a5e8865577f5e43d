package dev.reeve.host.shim;

import dev.reeve.base.value.Durations;
import dev.reeve.base.value.Signal;
import dev.reeve.manifest.spec.ProcessSpec;
import java.time.Duration;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/**
 * Passes a caller's signals on to an attached command, and ends a command that ignores a request to end. A container's
 * first process ignores every signal that it has no handler for.
 */
public final class SessionSignals implements AutoCloseable {
    private static final Signal QUIT = Signal.parse("QUIT");
    private static final Set<Signal> ENDING = Set.of(Signal.TERM, Signal.parse("HUP"), QUIT);

    /** The service's own stop signal and grace period. */
    public record Stopping(Signal signal, Duration grace) {
        public static Stopping of(ProcessSpec process) {
            return new Stopping(process.stopSignal(), process.stopGracePeriod());
        }
    }

    private final Stopping stopping;
    private final Consumer<Signal> send;
    private final Runnable stop;
    private final Set<Signal> received = new HashSet<>();
    private final CountDownLatch ended = new CountDownLatch(1);
    private volatile String note = "";

    /** {@code stop} ends the command as a hang-up does. */
    SessionSignals(Stopping stopping, Consumer<Signal> send, Runnable stop) {
        this.stopping = stopping;
        this.send = send;
        this.stop = stop;
    }

    /** Only a second SIGQUIT kills. Tools such as timeout send SIGTERM twice, and still mean a graceful end. */
    void forward(Signal signal) {
        boolean isFirst = record(signal);
        send.accept(!isFirst && signal.equals(QUIT) ? Signal.KILL : signal);
        if (isFirst && ENDING.contains(signal)) {
            Thread.startVirtualThread(() -> enforce(signal));
        }
    }

    private synchronized boolean record(Signal signal) {
        return received.add(signal);
    }

    /** A command may take another signal for a reload, so it is not killed before it has had its stop signal. */
    private void enforce(Signal signal) {
        try {
            if (ended.await(stopping.grace().toMillis(), TimeUnit.MILLISECONDS)) {
                return;
            }
        } catch (InterruptedException shutdown) {
            return;
        }
        boolean kills = signal.equals(stopping.signal());
        note = "was " + (kills ? "killed " : "stopped ") + Durations.format(stopping.grace()) + " after " + signal
                + ", which is its stop_grace_period";
        if (kills) {
            send.accept(Signal.KILL);
        } else {
            stop.run();
        }
    }

    /** Empty unless the grace period ran out. */
    String note() {
        return note;
    }

    @Override
    public void close() {
        ended.countDown();
    }
}
