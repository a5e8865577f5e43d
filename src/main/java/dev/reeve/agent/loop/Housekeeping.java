package dev.reeve.agent.loop;

import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.Errno;
import dev.reeve.core.lifecycle.MonotonicTime;
import dev.reeve.host.daemon.DaemonProcess;
import java.io.IOException;
import java.time.Duration;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs the periodic recheck, rotates the agent's log, and returns memory to the system after a burst of work. */
public final class Housekeeping implements EventLoop.PeriodicWork {
    private static final Logger LOG = LoggerFactory.getLogger(Housekeeping.class);
    private static final Duration RECHECK_PAUSE = Duration.ofMinutes(1);
    private static final Duration QUIET = Duration.ofSeconds(1);

    private final DaemonProcess daemon;
    private MonotonicTime recheckAt = EventLoop.now().plus(RECHECK_PAUSE);
    private MonotonicTime shrinkAt = MonotonicTime.NEVER;
    private long restingHeap;

    public Housekeeping(DaemonProcess daemon) {
        this.daemon = daemon;
    }

    @Override
    public MonotonicTime after(AgentState state, boolean busy, MonotonicTime now) {
        if (busy && Runtime.getRuntime().totalMemory() > restingHeap) {
            shrinkAt = now.plus(QUIET);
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
        return recheckAt.orEarlier(shrinkAt);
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
