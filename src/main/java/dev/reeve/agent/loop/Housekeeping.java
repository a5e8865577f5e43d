package dev.reeve.agent.loop;

import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.Errno;
import dev.reeve.base.linux.SystemdNotifier;
import dev.reeve.core.lifecycle.MonotonicTime;
import dev.reeve.host.daemon.DaemonProcess;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Pings systemd's watchdog, rechecks all instances, rotates the agent's log, and returns unused memory. */
public final class Housekeeping implements EventLoop.PeriodicWork {
    private static final Logger LOG = LoggerFactory.getLogger(Housekeeping.class);
    private static final Duration RECHECK_PAUSE = Duration.ofMinutes(1);
    private static final Duration IDLE_BEFORE_SHRINK = Duration.ofSeconds(1);

    private final DaemonProcess daemon;
    private final Optional<Duration> pingInterval = SystemdNotifier.pingInterval();
    private MonotonicTime pingAt = pingInterval.isPresent() ? EventLoop.now() : MonotonicTime.NEVER;
    private MonotonicTime recheckAt = EventLoop.now().plus(RECHECK_PAUSE);
    private MonotonicTime shrinkAt = MonotonicTime.NEVER;
    private long restingHeap;

    public Housekeeping(DaemonProcess daemon) {
        this.daemon = daemon;
    }

    @Override
    public MonotonicTime after(AgentState state, boolean busy, MonotonicTime now) {
        // The loop itself pings, so that systemd replaces an agent whose loop is stuck.
        if (pingAt.hasCome(now)) {
            pingAt = now.plus(pingInterval.orElseThrow());
            SystemdNotifier.ping();
        }
        if (busy && Runtime.getRuntime().totalMemory() > restingHeap) {
            shrinkAt = now.plus(IDLE_BEFORE_SHRINK);
        }
        if (shrinkAt.hasCome(now)) {
            shrinkAt = MonotonicTime.NEVER;
            shrink();
        }
        if (recheckAt.hasCome(now)) {
            recheckAt = now.plus(RECHECK_PAUSE);
            recheck(state, now);
            return now;
        }
        return recheckAt.orEarlier(shrinkAt).orEarlier(pingAt);
    }

    private void shrink() {
        System.gc();
        CurrentProcess.trimNativeHeap();
        restingHeap = Runtime.getRuntime().totalMemory();
    }

    private void recheck(AgentState state, MonotonicTime now) {
        if (!daemon.holdsLock()) {
            throw new IllegalStateException(
                    "the agent's state directory was deleted, so another agent could start beside it");
        }
        state.recheck(now);
        CurrentProcess.trimNativeHeap(); // the JVM frees what its compiler used only seconds after a shrink
        try {
            daemon.rotateLog();
        } catch (IOException failure) {
            LOG.warn("cannot rotate this log: {}", Errno.explain(failure));
        }
    }
}
