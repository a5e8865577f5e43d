package dev.reeve.agent;

import dev.reeve.lifecycle.Moment;
import dev.reeve.linux.Notifier;
import java.time.Duration;

/** Pings systemd's watchdog from the loop itself, so that an agent whose loop is stuck is replaced. */
final class Pulse implements Loop.Chores {
    private final Loop.Chores others;
    private final Duration pause;
    private Moment pingAt = Loop.now();

    private Pulse(Loop.Chores others, Duration pause) {
        this.others = others;
        this.pause = pause;
    }

    /** Only {@code others}, where there is no watchdog. */
    static Loop.Chores beside(Loop.Chores others) {
        return Notifier.pingPause()
                .<Loop.Chores>map(pause -> new Pulse(others, pause))
                .orElse(others);
    }

    @Override
    public Moment after(Core core, boolean busy, Moment now) {
        if (pingAt.hasCome(now)) {
            pingAt = now.plus(pause);
            Notifier.ping();
        }
        return others.after(core, busy, now).orEarlier(pingAt);
    }
}
