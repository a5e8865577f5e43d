package dev.reeve.server.fleet;

import dev.reeve.base.concurrent.BackgroundTasks;
import dev.reeve.core.lifecycle.MonotonicTime;
import dev.reeve.server.fleet.ledger.Ledger;
import java.io.IOException;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** The calls in progress, so that each ends when its credential is revoked or expires. */
final class ActiveCalls {
    /** The id of each call's credential, by the action that ends the call. */
    private final Map<Runnable, String> open = new ConcurrentHashMap<>();

    <T> T during(String credential, Runnable end, BackgroundTasks.Work<T> call)
            throws IOException, InterruptedException {
        open.put(end, credential);
        try {
            return call.run();
        } finally {
            open.remove(end);
        }
    }

    void endRevokedOrExpired(Ledger ledger, MonotonicTime now) {
        open.forEach((end, credential) -> {
            if (!credential.isEmpty()
                    && !ledger.credentials.matches(
                            credential, known -> !known.expires().hasCome(now))) {
                end.run();
            }
        });
    }
}
