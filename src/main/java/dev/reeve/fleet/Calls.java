package dev.reeve.fleet;

import dev.reeve.fleet.ledger.Ledger;
import dev.reeve.lifecycle.Moment;
import dev.reeve.wire.Pipe;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** The calls that are under way, so that those of a credential end with it. */
final class Calls {
    private final Map<Pipe, Operator> open = new ConcurrentHashMap<>();

    void during(Operator who, Pipe pipe, Runnable call) {
        open.put(pipe, who);
        try {
            call.run();
        } finally {
            open.remove(pipe);
        }
    }

    void endUnwelcome(Ledger ledger, Moment now) {
        open.forEach((pipe, who) -> {
            if (!who.credential().isEmpty()
                    && ledger.credentials
                            .find(who.credential())
                            .filter(known -> !known.expires().hasCome(now))
                            .isEmpty()) {
                pipe.close();
            }
        });
    }
}
