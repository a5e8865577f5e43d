package dev.reeve.host.network;

import dev.reeve.base.linux.BackgroundTasks;
import java.io.Closeable;
import java.io.IOException;
import java.util.Optional;

/** Orders the changes of the host's forwarding and of its guard, so that Reeve's forwarding is never on without one. */
public final class Forwarding {
    interface Rules {
        /** Sets the agent's rules, with {@code guard} as further text of their table. */
        void set(String guard) throws IOException, InterruptedException;
    }

    private final ForwardingSysctls sysctls;
    private final BackgroundTasks.Work<Boolean> isUsedByOthers;
    private volatile boolean needed;
    private volatile Optional<ForwardingGuard> guard = Optional.empty();

    /** {@code isUsedByOthers} tells whether another agent has a guard. The last to remove its own restores the host. */
    Forwarding(ForwardingSysctls sysctls, BackgroundTasks.Work<Boolean> isUsedByOthers) {
        this.sysctls = sysctls;
        this.isUsedByOthers = isUsedByOthers;
    }

    /** Whether {@code ip_forward} is on, so that the host forwards for its neighbours too. */
    public static boolean hostIsRouter() throws IOException {
        return ForwardingSysctls.OF_HOST.isGlobal();
    }

    /** An internal network on one machine routes nothing. */
    static boolean isNeededBy(NetworkLayout layout) {
        return layout.liveOverlay().isPresent()
                || layout.liveBridges().stream()
                        .anyMatch(network -> !network.spec().internal());
    }

    void keep(boolean nowNeeded, Rules rules) throws IOException, InterruptedException {
        try (Closeable _ = sysctls.lock()) {
            Optional<ForwardingGuard> wanted = nowNeeded ? sysctls.guard() : Optional.empty();
            if (wanted.isEmpty() && sysctls.isChanged() && (sysctls.isGlobal() || !isUsedByOthers.run())) {
                sysctls.restore();
            }
            rules.set(wanted.map(ForwardingGuard::text).orElse(""));
            if (wanted.isPresent()) {
                sysctls.turnOn(wanted.get());
            }
            guard = wanted;
            needed = nowNeeded;
        }
    }

    /** Whether the sysctls are as the last {@link #keep} left them. Any thread may ask. */
    boolean isUnchanged() throws IOException {
        return !needed || sysctls.matches(guard);
    }
}
