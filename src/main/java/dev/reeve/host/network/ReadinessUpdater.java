package dev.reeve.host.network;

import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.core.lifecycle.InstanceView;
import dev.reeve.host.shim.LaunchRecord;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;

/** Updates DNS names and published ports when an instance's readiness changes. */
public final class ReadinessUpdater {
    private final ReadinessTracker readiness;
    private final LayoutApplier applier;
    private final Supplier<NetworkLayout> layout;
    private final AtomicInteger pending = new AtomicInteger();

    ReadinessUpdater(ReadinessTracker readiness, LayoutApplier applier, Supplier<NetworkLayout> layout) {
        this.readiness = readiness;
        this.applier = applier;
        this.layout = layout;
    }

    /** Records an instance's state without blocking. While it is unready, other replicas get its traffic. */
    public void observe(InstanceView view) {
        if (readiness.observe(LaunchRecord.nameOf(view.id()), view) && affectsTraffic(view.id())) {
            pending.incrementAndGet();
            Thread.startVirtualThread(() -> {
                applier.tryApply(false);
                pending.decrementAndGet();
            });
        }
    }

    /** Waits until names and ports reflect every earlier call to {@link #observe}. */
    public void awaitUpdates() {
        if (pending.get() > 0) {
            applier.tryApply(false);
        }
    }

    /** Waits until a run gets traffic. Call this when its health check passes, before reporting it ready. */
    public void admit(InstanceId id, long run) {
        if (readiness.admit(LaunchRecord.nameOf(id), run) && affectsTraffic(id)) {
            applier.tryApply(false);
        }
    }

    /** Runs {@code action} once new connections no longer go to the unready instance. Does not block. */
    public void afterDraining(InstanceId id, Runnable action) {
        NetworkLayout now = layout.get();
        if (runningIn(now, id).filter(now::sharesTraffic).isEmpty()) {
            action.run();
            return;
        }
        Thread.startVirtualThread(() -> {
            applier.tryApply(false);
            action.run();
        });
    }

    /** Returns true if a rule or a DNS name depends on the instance's readiness. */
    private boolean affectsTraffic(InstanceId id) {
        NetworkLayout now = layout.get();
        return runningIn(now, id)
                .filter(member -> !member.forwards().isEmpty() || now.sharesTraffic(member))
                .isPresent();
    }

    private static Optional<NetworkMember> runningIn(NetworkLayout layout, InstanceId id) {
        return layout.member(LaunchRecord.nameOf(id)).filter(NetworkMember::isRunning);
    }
}
