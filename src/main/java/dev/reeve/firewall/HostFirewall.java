package dev.reeve.firewall;

import dev.reeve.linux.Errno;
import dev.reeve.linux.Self;
import dev.reeve.realm.Mender;
import dev.reeve.realm.Realm;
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
 * Keeps some {@link Traffic} allowed in ufw, firewalld and Docker while they start, reload and change. No call fails:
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

    private final Realm realm;
    private final FirewallWriter writer;
    private final FirewallMonitor monitor;
    private final Mender mender = new Mender("firewall", LEAST_PAUSE);
    private final ReentrantLock lock = new ReentrantLock();

    /** Null before the first call, when an earlier agent may have left anything. */
    private volatile @Nullable Traffic wanted;

    private volatile HostRules rules = HostRules.NONE;
    private volatile boolean stale;
    private volatile long releaseAt = NEVER;
    private volatile long pollUntil;
    private volatile @Nullable String trouble;
    private List<String> firewalls = List.of();
    private long absentUntil = NEVER;

    /** {@code owner} begins the names of its chains and its table, and {@code linkPrefix} those of its links. */
    public HostFirewall(Realm realm, String owner, String linkPrefix, InputCopyKeeper keeper) {
        this.realm = realm;
        this.writer = new FirewallWriter(realm, owner, linkPrefix, keeper);
        this.monitor = new FirewallMonitor(realm, this::changed, this::changing);
    }

    /** Returns when that is in force. It costs nothing if the traffic is the same as before. */
    public void allow(Traffic traffic) throws InterruptedException {
        if (Realm.isRootless() || (traffic.equals(wanted) && releaseAt == NEVER)) {
            return;
        }
        lock.lockInterruptibly();
        try {
            releaseAt = NEVER;
            if (!traffic.equals(wanted)) {
                wanted = traffic;
                mender.start(this::pause, _ -> recheck());
                pass();
            }
        } finally {
            lock.unlock();
        }
    }

    /** Takes everything out again. */
    public void release() throws InterruptedException {
        allow(Traffic.NONE);
    }

    /** The same in a while, unless the traffic is wanted again by then. */
    public void releaseSoon() throws InterruptedException {
        if (rules.firewalls().isEmpty()) {
            release();
        } else if (releaseAt == NEVER && isActive()) {
            releaseAt = Self.monotonicMillis() + LINGER.toMillis();
            mender.doubt();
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
    public Obstacles obstacles() {
        try {
            if (mayBeOutdated() && lock.tryLock(WAIT_FOR_PASS.toMillis(), TimeUnit.MILLISECONDS)) {
                try {
                    pass();
                } finally {
                    lock.unlock();
                }
            }
        } catch (IOException reportedByTheNextPass) {
            mender.doubt();
        } catch (InterruptedException callerHasGone) {
            Thread.currentThread().interrupt();
        }
        return new Obstacles(rules);
    }

    /** No monitor runs while nothing is wanted, and none reports on iptables-legacy. */
    private boolean mayBeOutdated() throws IOException {
        return isActive()
                ? stale || lock.isLocked() || HostRules.hasLegacyTable()
                : !rules.tables().isEmpty();
    }

    private boolean isActive() {
        Traffic now = wanted;
        return now != null && !now.equals(Traffic.NONE);
    }

    private void changed() {
        stale = true;
        mender.doubt();
    }

    private void changing() {
        boolean polling = Self.monotonicMillis() < pollUntil;
        pollUntil = Self.monotonicMillis() + RELOAD_TIME.toMillis();
        if (!polling) {
            mender.doubt();
        }
    }

    private Duration pause() {
        return releaseAt != NEVER || Self.monotonicMillis() < pollUntil ? SHORT_PAUSE : RECHECK_PAUSE;
    }

    private void recheck() {
        lock.lock();
        try {
            boolean expired = Self.monotonicMillis() >= releaseAt;
            if (expired) {
                releaseAt = NEVER;
                wanted = Traffic.NONE;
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
        Traffic traffic = Objects.requireNonNull(wanted);
        stale = false;
        if (isActive()) {
            monitor.start();
        } else {
            monitor.stop();
        }
        try {
            HostRules found = HostRules.read(realm);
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
            absentUntil = Math.min(absentUntil, Self.monotonicMillis() + RELOAD_TIME.toMillis());
            if (Self.monotonicMillis() < absentUntil) {
                changing();
                return true;
            }
        }
        absentUntil = NEVER;
        firewalls = found.firewalls();
        return false;
    }
}
