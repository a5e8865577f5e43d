package dev.reeve.agent.loop;

import dev.reeve.base.linux.SystemdNotifier;
import dev.reeve.core.lifecycle.MonotonicTime;
import java.time.Duration;

/** Pings systemd's watchdog from the loop itself, so that an agent whose loop is stuck is replaced. */
public final class Watchdog implements EventLoop.PeriodicWork {
    private final EventLoop.PeriodicWork others;
    private final Duration pause;
    private MonotonicTime pingAt = EventLoop.now();

    private Watchdog(EventLoop.PeriodicWork others, Duration pause) {
        this.others = others;
        this.pause = pause;
    }

    /** Returns {@code others} unchanged if systemd has no watchdog for this process. */
    public static EventLoop.PeriodicWork beside(EventLoop.PeriodicWork others) {
        return SystemdNotifier.pingInterval()
                .<EventLoop.PeriodicWork>map(pause -> new Watchdog(others, pause))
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
