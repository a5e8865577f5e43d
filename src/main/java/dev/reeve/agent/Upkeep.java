package dev.reeve.agent;

import dev.reeve.daemon.DaemonProcess;
import dev.reeve.lifecycle.Moment;
import dev.reeve.linux.Errno;
import dev.reeve.linux.Self;
import java.io.IOException;
import java.time.Duration;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The agent's chores: the slow re-check, its own log, and giving back the memory that a burst of work took. */
final class Upkeep implements Loop.Chores {
    private static final Logger LOG = LoggerFactory.getLogger(Upkeep.class);
    private static final Duration RECHECK_PAUSE = Duration.ofMinutes(1);
    private static final Duration QUIET = Duration.ofSeconds(1);

    private final DaemonProcess daemon;
    private Moment recheckAt = Loop.now().plus(RECHECK_PAUSE);
    private Moment shrinkAt = Moment.NEVER;
    private long restingHeap;

    Upkeep(DaemonProcess daemon) {
        this.daemon = daemon;
    }

    @Override
    public Moment after(Core core, boolean busy, Moment now) {
        if (busy && Runtime.getRuntime().totalMemory() > restingHeap) {
            shrinkAt = now.plus(QUIET);
        }
        if (shrinkAt.hasCome(now)) {
            shrinkAt = Moment.NEVER;
            shrink();
        }
        if (recheckAt.hasCome(now)) {
            recheckAt = now.plus(RECHECK_PAUSE);
            recheck(core, now);
            return now;
        }
        return recheckAt.orEarlier(shrinkAt);
    }

    private void shrink() {
        System.gc();
        Self.trimNativeHeap();
        restingHeap = Runtime.getRuntime().totalMemory();
    }

    private void recheck(Core core, Moment now) {
        if (!daemon.holdsLock()) {
            throw new IllegalStateException(
                    "the agent's state folder was deleted, so another agent could start beside it");
        }
        core.recheck(now);
        Self.trimNativeHeap(); // the JVM frees what its compiler used only seconds after a shrink
        try {
            daemon.rotateLog();
        } catch (IOException failure) {
            LOG.warn("cannot rotate this log: {}", Errno.explain(failure));
        }
    }
}
