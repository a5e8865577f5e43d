package dev.reeve.fleet;

import dev.reeve.fleet.ledger.Ledger;
import dev.reeve.lifecycle.Moment;
import dev.reeve.wire.Pipe;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** The calls that are under way, so that those of a credential end with it. */
final class Calls {
    /** By what ends each. */
    private final Map<Runnable, Operator> open = new ConcurrentHashMap<>();

    void during(Operator who, Pipe pipe, Runnable call) {
        Runnable end = pipe::close;
        begin(who, end);
        try {
            call.run();
        } finally {
            finish(end);
        }
    }

    void begin(Operator who, Runnable end) {
        open.put(end, who);
    }

    void finish(Runnable end) {
        open.remove(end);
    }

    void endUnwelcome(Ledger ledger, Moment now) {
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
