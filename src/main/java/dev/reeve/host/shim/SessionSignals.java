package dev.reeve.host.shim;

import dev.reeve.base.concurrent.Threads;
import dev.reeve.base.value.Durations;
import dev.reeve.base.value.Signal;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/**
 * Forwards a client's signals to an attached command, and stops a command that ignores a terminating signal. PID 1 of a
 * namespace ignores every signal for which it has no handler.
 */
public final class SessionSignals implements AutoCloseable {
    private static final Signal QUIT = Signal.parse("QUIT");
    private static final Set<Signal> TERMINATING = Set.of(Signal.TERM, Signal.parse("HUP"), QUIT);

    /** The service's stop signal and grace period. */
    public record StopPolicy(Signal signal, Duration grace) {}

    private final StopPolicy policy;
    private final Consumer<Signal> send;
    private final Runnable stop;
    private final Set<Signal> received = ConcurrentHashMap.newKeySet();
    private final CountDownLatch ended = new CountDownLatch(1);
    private volatile String message = "";

    /** {@code stop} ends the command as if the client had disconnected. */
    SessionSignals(StopPolicy policy, Consumer<Signal> send, Runnable stop) {
        this.policy = policy;
        this.send = send;
        this.stop = stop;
    }

    /** Only a second SIGQUIT kills. Tools such as timeout send SIGTERM twice and still expect a graceful stop. */
    void forward(Signal signal) {
        boolean isFirst = received.add(signal);
        send.accept(!isFirst && signal.equals(QUIT) ? Signal.KILL : signal);
        if (isFirst && TERMINATING.contains(signal)) {
            Thread.startVirtualThread(Threads.untilInterrupted(() -> enforceGracePeriod(signal)));
        }
    }

    /** A command may treat another signal as a reload, so it always gets its stop signal before it is killed. */
    private void enforceGracePeriod(Signal signal) throws InterruptedException {
        if (ended.await(policy.grace().toMillis(), TimeUnit.MILLISECONDS)) {
            return;
        }
        boolean kills = signal.equals(policy.signal());
        message = "was " + (kills ? "killed " : "stopped ") + Durations.format(policy.grace()) + " after " + signal
                + ", which is its stop_grace_period";
        if (kills) {
            send.accept(Signal.KILL);
        } else {
            stop.run();
        }
    }

    /** Returns an empty string unless the grace period expired. */
    String message() {
        return message;
    }

    @Override
    public void close() {
        ended.countDown();
    }
}
