package dev.reeve.host.firewall;

import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.Errno;
import dev.reeve.host.nftables.NetworkNamespace;
import dev.reeve.host.tool.HelperProcesses;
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
 * Keeps {@link AllowedTraffic} allowed in ufw, firewalld and Docker while they start, reload and change. A failure is
 * retried and reported by {@link #failure}, and never thrown. For a rootless agent this does nothing.
 */
public final class HostFirewall {
    private static final Logger LOG = LoggerFactory.getLogger(HostFirewall.class);
    private static final Duration MIN_PAUSE = Duration.ofMillis(100);
    private static final Duration SHORT_PAUSE = Duration.ofSeconds(1);
    private static final Duration RECHECK_PAUSE = Duration.ofSeconds(30);
    private static final Duration WAIT_FOR_PASS = Duration.ofSeconds(3);
    /** A firewall disappears for a moment when it reloads. Its ports must not be opened during that time. */
    private static final Duration RELOAD_TIME = Duration.ofSeconds(3);
    /** Delays a release, so that a restarting container does not rewrite the firewall's configuration each time. */
    private static final Duration RELEASE_DELAY = Duration.ofSeconds(10);

    private static final long NEVER = Long.MAX_VALUE;

    private final NetworkNamespace host;
    private final FirewallWriter writer;
    private final FirewallMonitor monitor;
    private final ReconcileLoop reconcileLoop = new ReconcileLoop("firewall", MIN_PAUSE);
    private final ReentrantLock lock = new ReentrantLock();

    /** Null before the first call, when an earlier agent's rules may still be there. */
    private volatile @Nullable AllowedTraffic wanted;

    private volatile HostRules rules = HostRules.NONE;
    private volatile boolean stale;
    private volatile long releaseAt = NEVER;
    private volatile long pollUntil;
    private volatile @Nullable String failure;
    private List<String> firewalls = List.of();
    private long absentUntil = NEVER;

    /** {@code owner} is the prefix of its chains and tables, and {@code linkPrefix} that of its links. */
    public HostFirewall(NetworkNamespace host, String owner, String linkPrefix, HelperProcesses helpers) {
        this.host = host;
        this.writer = new FirewallWriter(host, owner, linkPrefix, helpers);
        this.monitor = new FirewallMonitor(host, this::changed, this::changing);
    }

    /** Returns once the traffic is allowed. It does no work if the traffic is unchanged. */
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

    /** Removes all of this owner's rules. */
    public void release() throws InterruptedException {
        allow(AllowedTraffic.NONE);
    }

    /** Removes the rules after a delay, unless {@link #allow} is called first. */
    public void releaseSoon() throws InterruptedException {
        if (rules.firewalls().isEmpty()) {
            release();
        } else if (releaseAt == NEVER && isActive()) {
            releaseAt = CurrentProcess.monotonicMillis() + RELEASE_DELAY.toMillis();
            reconcileLoop.request();
        }
    }

    /** Carries out a delayed release now, because the agent is about to exit. */
    public void finishRelease() throws InterruptedException {
        if (releaseAt != NEVER) {
            release();
        }
    }

    public Optional<String> failure() {
        return Optional.ofNullable(failure);
    }

    /** Evaluates the current rules, or the last known rules if a pass is taking long. */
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
            reconcileLoop.request();
        } catch (InterruptedException callerHasGone) {
            Thread.currentThread().interrupt();
        }
        return new BlockedTraffic(rules);
    }

    /** No monitor runs while nothing is allowed, and no monitor covers iptables-legacy. */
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
        reconcileLoop.request();
    }

    private void changing() {
        boolean polling = CurrentProcess.monotonicMillis() < pollUntil;
        pollUntil = CurrentProcess.monotonicMillis() + RELOAD_TIME.toMillis();
        if (!polling) {
            reconcileLoop.request();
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
            if (expired || isActive() || stale || failure != null) {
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
            HostRules found = HostRules.read(host);
            if (isActive() && mayBeReloading(found)) {
                rules = found;
                return;
            }
            try {
                writer.apply(found, traffic);
            } finally {
                rules = writer.rules();
            }
            failure = null;
        } catch (IOException cause) {
            String why = Errno.explain(cause);
            if (!why.equals(failure)) {
                LOG.warn("cannot update the host's firewall, will retry: {}", why);
                changing(); // the firewall may have changed during the pass
            }
            failure = why;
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
