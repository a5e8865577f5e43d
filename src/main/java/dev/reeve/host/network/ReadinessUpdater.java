package dev.reeve.host.network;

import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.core.lifecycle.InstanceView;
import dev.reeve.host.shim.LaunchRecord;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;

/** Updates names and published ports when an instance's {@link ReadinessTracker} changes. */
public final class ReadinessUpdater {
    private final ReadinessTracker readiness;
    private final LayoutApplier host;
    private final Supplier<NetworkLayout> layout;
    private final AtomicInteger pending = new AtomicInteger();

    ReadinessUpdater(ReadinessTracker readiness, LayoutApplier host, Supplier<NetworkLayout> layout) {
        this.readiness = readiness;
        this.host = host;
        this.layout = layout;
    }

    /** An instance that is not ready gets no traffic which another replica could take. Returns at once. */
    public void see(InstanceView view) {
        if (readiness.see(LaunchRecord.nameOf(view.id()), view) && affectsTraffic(view.id())) {
            pending.incrementAndGet();
            Thread.startVirtualThread(() -> {
                host.settle(false);
                pending.decrementAndGet();
            });
        }
    }

    /** Returns once names and ports follow all that was {@linkplain #see seen}. */
    public void awaitUpdates() {
        if (pending.get() > 0) {
            host.settle(false);
        }
    }

    /** Call when a run has passed its health check, before it is reported ready. Returns once it gets traffic. */
    public void admit(InstanceId id, long run) {
        if (readiness.admit(LaunchRecord.nameOf(id), run) && affectsTraffic(id)) {
            host.settle(false);
        }
    }

    /** Returns at once, and runs {@code action} when no new connection can come to an instance that is not ready. */
    public void afterDraining(InstanceId id, Runnable action) {
        NetworkLayout now = layout.get();
        if (runningIn(now, id).filter(now::sharesTraffic).isEmpty()) {
            action.run();
            return;
        }
        Thread.startVirtualThread(() -> {
            host.settle(false);
            action.run();
        });
    }

    /** Whether a rule or a name depends on its readiness. */
    private boolean affectsTraffic(InstanceId id) {
        NetworkLayout now = layout.get();
        return runningIn(now, id)
                .filter(member -> !member.forwards().isEmpty() || now.sharesTraffic(member))
                .isPresent();
    }

    private static Optional<NetworkMember> runningIn(NetworkLayout layout, InstanceId id) {
        String name = LaunchRecord.nameOf(id);
        return layout.members().stream()
                .filter(member -> member.runs() && member.name().equals(name))
                .findFirst();
    }
}
