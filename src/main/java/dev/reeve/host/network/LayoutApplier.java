package dev.reeve.host.network;

import dev.reeve.base.json.MirroredJson;
import dev.reeve.base.linux.Errno;
import dev.reeve.host.tool.HelperProcesses;
import dev.reeve.host.tool.ReconcileLoop;
import dev.reeve.host.tool.UserNamespace;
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
 * Stores the latest {@link NetworkLayout} and has the host match it. Changes that come together share one pass, and one that
 * failed is tried again.
 */
final class LayoutApplier {
    private static final Logger LOG = LoggerFactory.getLogger(LayoutApplier.class);
    private static final Duration REPAIR_PAUSE = Duration.ofSeconds(1);
    private static final Duration RETRY_PAUSE = Duration.ofSeconds(5);
    private static final Duration RECHECK_PAUSE = Duration.ofSeconds(30);

    private final MirroredJson<NetworkLayout> file;
    private final Supplier<NetworkLayout> latest;
    private final HelperProcesses helpers;
    private final ReadinessTracker readiness;
    private final NetworkReconciler reconciler;
    private final FirewallAccess firewall;
    private final ReentrantLock applying = new ReentrantLock();
    private final ReconcileLoop reconcileLoop = new ReconcileLoop("networks", REPAIR_PAUSE);
    private volatile @Nullable String trouble;
    private @Nullable NetworkLayout saved;
    private @Nullable NetworkLayout applied;
    private UnreadyMembers appliedUnready = UnreadyMembers.NONE;
    private NetworkReconciler.Result result = new NetworkReconciler.Result(Optional.empty(), Map.of());

    LayoutApplier(
            UserNamespace userNamespace,
            MirroredJson<NetworkLayout> file,
            String prefix,
            String bootId,
            Supplier<NetworkLayout> latest,
            ReadinessTracker readiness) {
        this.readiness = readiness;
        this.file = file;
        this.latest = latest;
        this.helpers = new HelperProcesses(
                userNamespace.facilities(),
                userNamespace.facilities().home().state().resolve("helpers"),
                bootId,
                reconcileLoop::doubt);
        this.firewall = new FirewallAccess(userNamespace, prefix, helpers);
        this.reconciler = new NetworkReconciler(userNamespace, prefix, helpers, reconcileLoop::doubt);
    }

    void recover(NetworkLayout stored) throws IOException {
        saved = stored;
        reconciler.recover(stored);
        helpers.recover();
    }

    /** Has the host looked at afresh, soon. */
    void doubt() {
        reconcileLoop.doubt();
        watch();
    }

    FirewallAccess firewall() {
        return firewall;
    }

    Optional<String> trouble() {
        return Optional.ofNullable(trouble).or(reconciler::trouble);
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
    NetworkReconciler.Result apply(boolean inDoubt) throws IOException, InterruptedException {
        applying.lockInterruptibly();
        try {
            NetworkLayout wanted = latest.get();
            UnreadyMembers unready = readiness.in(wanted);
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
                    result = reconciler.apply(wanted, unready, wasBare, inDoubt);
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
    private void store(NetworkLayout wanted) throws IOException {
        NetworkLayout before = saved;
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
        reconcileLoop.start(() -> trouble == null ? RECHECK_PAUSE : RETRY_PAUSE, doubted -> {
            if (doubted || trouble != null || !latest.get().running().isEmpty()) {
                settle(true);
            }
        });
    }
}
