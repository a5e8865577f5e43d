package dev.reeve.agent;

import dev.reeve.base.linux.SystemdNotifier;
import dev.reeve.core.lifecycle.MonotonicTime;
import java.time.Duration;

/** Pings systemd's watchdog from the loop itself, so that an agent whose loop is stuck is replaced. */
final class Watchdog implements EventLoop.Chores {
    private final EventLoop.Chores others;
    private final Duration pause;
    private MonotonicTime pingAt = EventLoop.now();

    private Watchdog(EventLoop.Chores others, Duration pause) {
        this.others = others;
        this.pause = pause;
    }

    /** Returns {@code others} unchanged if systemd has no watchdog for this process. */
    static EventLoop.Chores beside(EventLoop.Chores others) {
        return SystemdNotifier.pingPause()
                .<EventLoop.Chores>map(pause -> new Watchdog(others, pause))
                .orElse(others);
    }

    @Override
    public MonotonicTime after(AgentState state, boolean busy, MonotonicTime now) {
        if (pingAt.hasCome(now)) {
            pingAt = now.plus(pause);
            SystemdNotifier.ping();
        }
        return others.after(state, busy, now).orEarlier(pingAt);
    }
}
