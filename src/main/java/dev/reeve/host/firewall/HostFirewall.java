package dev.reeve.host.firewall;

import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.Errno;
import dev.reeve.host.tool.ReconcileLoop;
import dev.reeve.host.tool.UserNamespace;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps some {@link AllowedTraffic} allowed in ufw, firewalld and Docker while they start, reload and change. No call fails:
 * what went wrong is tried again, and shows as {@link #trouble}. For a plain user it does nothing.
 */
public final class HostFirewall {
    private static final Logger LOG = LoggerFactory.getLogger(HostFirewall.class);
    private static final Duration LEAST_PAUSE = Duration.ofMillis(100);
    private static final Duration SHORT_PAUSE = Duration.ofSeconds(1);
    private static final Duration RECHECK_PAUSE = Duration.ofSeconds(30);
    private static final Duration WAIT_FOR_PASS = Duration.ofSeconds(3);
    /** A firewall that reloads is absent for a moment, in which its ports must not be opened. */
    private static final Duration RELOAD_TIME = Duration.ofSeconds(3);
    /** So that a container that restarts does not rewrite the firewall's configuration each time. */
    private static final Duration LINGER = Duration.ofSeconds(10);

    private static final long NEVER = Long.MAX_VALUE;

    private final UserNamespace userNamespace;
    private final FirewallWriter writer;
    private final FirewallMonitor monitor;
    private final ReconcileLoop reconcileLoop = new ReconcileLoop("firewall", LEAST_PAUSE);
    private final ReentrantLock lock = new ReentrantLock();

    /** Null before the first call, when an earlier agent may have left anything. */
    private volatile @Nullable AllowedTraffic wanted;

    private volatile HostRules rules = HostRules.NONE;
    private volatile boolean stale;
    private volatile long releaseAt = NEVER;
    private volatile long pollUntil;
    private volatile @Nullable String trouble;
    private List<String> firewalls = List.of();
    private long absentUntil = NEVER;

    /** {@code owner} begins the names of its chains and its table, and {@code linkPrefix} those of its links. */
    public HostFirewall(UserNamespace userNamespace, String owner, String linkPrefix, InputCopyOwner keeper) {
        this.userNamespace = userNamespace;
        this.writer = new FirewallWriter(userNamespace, owner, linkPrefix, keeper);
        this.monitor = new FirewallMonitor(userNamespace, this::changed, this::changing);
    }

    /** Returns when that is in force. It costs nothing if the traffic is the same as before. */
    public void allow(AllowedTraffic traffic) throws InterruptedException {
        if (UserNamespace.isRootless() || (traffic.equals(wanted) && releaseAt == NEVER)) {
            return;
        }
        lock.lockInterruptibly();
        try {
            releaseAt = NEVER;
            if (!traffic.equals(wanted)) {
                wanted = traffic;
                reconcileLoop.start(this::pause, _ -> recheck());
                pass();
            }
        } finally {
            lock.unlock();
        }
    }

    /** Takes everything out again. */
    public void release() throws InterruptedException {
        allow(AllowedTraffic.NONE);
    }

    /** The same in a while, unless the traffic is wanted again by then. */
    public void releaseSoon() throws InterruptedException {
        if (rules.firewalls().isEmpty()) {
            release();
        } else if (releaseAt == NEVER && isActive()) {
            releaseAt = CurrentProcess.monotonicMillis() + LINGER.toMillis();
            reconcileLoop.doubt();
        }
    }

    /** For a halt, after which no agent would do it. */
    public void finishRelease() throws InterruptedException {
        if (releaseAt != NEVER) {
            release();
        }
    }

    public Optional<String> trouble() {
        return Optional.ofNullable(trouble);
    }

    /** By the rules as they are now, unless a pass is taking long. */
    public BlockedTraffic blockedTraffic() {
        try {
            if (mayBeOutdated() && lock.tryLock(WAIT_FOR_PASS.toMillis(), TimeUnit.MILLISECONDS)) {
                try {
                    pass();
                } finally {
                    lock.unlock();
                }
            }
        } catch (IOException reportedByTheNextPass) {
            reconcileLoop.doubt();
        } catch (InterruptedException callerHasGone) {
            Thread.currentThread().interrupt();
        }
        return new BlockedTraffic(rules);
    }

    /** No monitor runs while nothing is wanted, and none reports on iptables-legacy. */
    private boolean mayBeOutdated() throws IOException {
        return isActive()
                ? stale || lock.isLocked() || HostRules.hasLegacyTable()
                : !rules.tables().isEmpty();
    }

    private boolean isActive() {
        AllowedTraffic now = wanted;
        return now != null && !now.equals(AllowedTraffic.NONE);
    }

    private void changed() {
        stale = true;
        reconcileLoop.doubt();
    }

    private void changing() {
        boolean polling = CurrentProcess.monotonicMillis() < pollUntil;
        pollUntil = CurrentProcess.monotonicMillis() + RELOAD_TIME.toMillis();
        if (!polling) {
            reconcileLoop.doubt();
        }
    }

    private Duration pause() {
        return releaseAt != NEVER || CurrentProcess.monotonicMillis() < pollUntil ? SHORT_PAUSE : RECHECK_PAUSE;
    }

    private void recheck() {
        lock.lock();
        try {
            boolean expired = CurrentProcess.monotonicMillis() >= releaseAt;
            if (expired) {
                releaseAt = NEVER;
                wanted = AllowedTraffic.NONE;
            }
            if (expired || isActive() || stale || trouble != null) {
                pass();
            }
        } catch (InterruptedException shutdown) {
            Thread.currentThread().interrupt();
        } finally {
            lock.unlock();
        }
    }

    private void pass() throws InterruptedException {
        AllowedTraffic traffic = Objects.requireNonNull(wanted);
        stale = false;
        if (isActive()) {
            monitor.start();
        } else {
            monitor.stop();
        }
        try {
            HostRules found = HostRules.read(userNamespace);
            if (isActive() && mayBeReloading(found)) {
                rules = found;
                return;
            }
            try {
                writer.apply(found, traffic);
            } finally {
                rules = writer.rules();
            }
            trouble = null;
        } catch (IOException failure) {
            String why = Errno.explain(failure);
            if (!why.equals(trouble)) {
                LOG.warn("cannot update the host's firewall yet: {}", why);
                changing(); // it may have changed under the pass
            }
            trouble = why;
        } catch (InterruptedException callerHasGone) {
            changed();
            throw callerHasGone;
        }
    }

    private boolean mayBeReloading(HostRules found) {
        if (!found.firewalls().containsAll(firewalls)) {
            absentUntil = Math.min(absentUntil, CurrentProcess.monotonicMillis() + RELOAD_TIME.toMillis());
            if (CurrentProcess.monotonicMillis() < absentUntil) {
                changing();
                return true;
            }
        }
        absentUntil = NEVER;
        firewalls = found.firewalls();
        return false;
    }
}
