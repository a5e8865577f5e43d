package dev.reeve.network;

import dev.reeve.json.MirroredJson;
import dev.reeve.linux.Errno;
import dev.reeve.realm.Helpers;
import dev.reeve.realm.Mender;
import dev.reeve.realm.Realm;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Stores the latest {@link Layout} and has the host match it. Changes that come together share one pass, and one that
 * failed is tried again.
 */
final class Convergence {
    private static final Logger LOG = LoggerFactory.getLogger(Convergence.class);
    private static final Duration REPAIR_PAUSE = Duration.ofSeconds(1);
    private static final Duration RETRY_PAUSE = Duration.ofSeconds(5);
    private static final Duration RECHECK_PAUSE = Duration.ofSeconds(30);

    private final MirroredJson<Layout> file;
    private final Supplier<Layout> latest;
    private final Helpers helpers;
    private final Readiness readiness;
    private final Plumbing plumbing;
    private final FirewallAccess firewall;
    private final ReentrantLock applying = new ReentrantLock();
    private final Mender mender = new Mender("networks", REPAIR_PAUSE);
    private volatile @Nullable String trouble;
    private @Nullable Layout saved;
    private @Nullable Layout applied;
    private Unready appliedUnready = Unready.NONE;
    private Plumbing.Result result = new Plumbing.Result(Optional.empty(), Map.of());

    Convergence(
            Realm realm,
            MirroredJson<Layout> file,
            String prefix,
            String bootId,
            Supplier<Layout> latest,
            Readiness readiness) {
        this.readiness = readiness;
        this.file = file;
        this.latest = latest;
        this.helpers = new Helpers(
                realm.facilities(), realm.facilities().home().state().resolve("helpers"), bootId, mender::doubt);
        this.firewall = new FirewallAccess(realm, prefix, helpers);
        this.plumbing = new Plumbing(realm, prefix, helpers, mender::doubt);
    }

    void recover(Layout stored) throws IOException {
        saved = stored;
        plumbing.recover(stored);
        helpers.recover();
    }

    /** Has the host looked at afresh, soon. */
    void doubt() {
        mender.doubt();
        watch();
    }

    FirewallAccess firewall() {
        return firewall;
    }

    Optional<String> trouble() {
        return Optional.ofNullable(trouble).or(plumbing::trouble);
    }

    /** For a change that must not fail. */
    void settle(boolean inDoubt) {
        try {
            apply(inDoubt);
        } catch (IOException toldAsAlert) {
            LOG.warn("cannot put the networks right yet: {}", Errno.explain(toldAsAlert));
        } catch (InterruptedException later) {
            Thread.currentThread().interrupt();
        }
    }

    /** {@code inDoubt} has it look at the host even if nothing has changed. */
    Plumbing.Result apply(boolean inDoubt) throws IOException, InterruptedException {
        applying.lockInterruptibly();
        try {
            Layout wanted = latest.get();
            Unready unready = readiness.in(wanted);
            if (!wanted.equals(applied) || !unready.equals(appliedUnready) || inDoubt) {
                boolean wasBare = applied != null ? applied.running().isEmpty() : saved == null;
                boolean isFirst = applied == null && saved == null; // no earlier agent has left anything
                applied = null;
                watch();
                store(wanted);
                if (!wanted.liveBridges().isEmpty()) {
                    firewall.keep(wanted); // before any port is published
                }
                if (!wasBare || !wanted.running().isEmpty()) {
                    result = plumbing.apply(wanted, unready, wasBare, inDoubt);
                }
                if (wanted.liveBridges().isEmpty() && !isFirst) {
                    firewall.keep(wanted); // before the file goes, which tells the next agent to look
                }
                if (wanted.networks().isEmpty()) {
                    file.delete();
                    saved = null;
                }
                applied = wanted;
                appliedUnready = unready;
                trouble = null;
            }
            return result;
        } catch (IOException failure) {
            trouble = Errno.explain(failure);
            throw failure;
        } finally {
            applying.unlock();
        }
    }

    /** Things are taken away even on a full disk: the next agent would find that those runs have ended. */
    private void store(Layout wanted) throws IOException {
        Layout before = saved;
        try {
            if (!wanted.equals(before)) {
                file.write(wanted);
                saved = wanted;
            }
        } catch (IOException failure) {
            if (before == null
                    || !before.running().containsAll(wanted.running())
                    || !before.networks().containsAll(wanted.networks())) {
                throw failure;
            }
        }
    }

    /** The periodic pass finds what the {@link NetworkMonitor} has missed. */
    private void watch() {
        mender.start(() -> trouble == null ? RECHECK_PAUSE : RETRY_PAUSE, doubted -> {
            if (doubted || trouble != null || !latest.get().running().isEmpty()) {
                settle(true);
            }
        });
    }
}
