package dev.reeve.server.fleet;

import dev.reeve.api.wire.DuplexStream;
import dev.reeve.core.lifecycle.MonotonicTime;
import dev.reeve.server.fleet.ledger.Ledger;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** The calls that are under way, so that those of a credential end with it. */
final class ActiveCalls {
    /** By what ends each. */
    private final Map<Runnable, FleetUser> open = new ConcurrentHashMap<>();

    void during(FleetUser who, DuplexStream pipe, Runnable call) {
        Runnable end = pipe::close;
        begin(who, end);
        try {
            call.run();
        } finally {
            finish(end);
        }
    }

    void begin(FleetUser who, Runnable end) {
        open.put(end, who);
    }

    void finish(Runnable end) {
        open.remove(end);
    }

    void endUnwelcome(Ledger ledger, MonotonicTime now) {
        open.forEach((end, who) -> {
            if (!who.credential().isEmpty()
                    && ledger.credentials
                            .find(who.credential())
                            .filter(known -> !known.expires().hasCome(now))
                            .isEmpty()) {
                end.run();
            }
        });
    }
}
