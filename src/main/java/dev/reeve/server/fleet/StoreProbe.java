package dev.reeve.server.fleet;

import dev.reeve.base.concurrent.Threads;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/** Checks whether a server can use its fleet's store. Anyone may ask, so concurrent callers share one attempt. */
final class StoreProbe {
    /** Shorter than the timeout of {@code server status}, which would treat a later response as a frozen server. */
    private static final Duration TIMEOUT = Duration.ofSeconds(3);

    private final LedgerLoop loop;
    private final FleetAuthority trust;
    private final String server;
    private @Nullable Future<Boolean> attempt;

    StoreProbe(LedgerLoop loop, FleetAuthority trust, String server) {
        this.loop = loop;
        this.trust = trust;
        this.server = server;
    }

    void expectHealthy() throws InterruptedException {
        try {
            boolean _ = attempt().get(TIMEOUT.toMillis(), TimeUnit.MILLISECONDS);
        } catch (TimeoutException late) {
            throw new RefusedException(ErrorCode.STORE_TIMEOUT, Fleet.STORE_TIMEOUT);
        } catch (ExecutionException logged) {
            throw new RefusedException(ErrorCode.STORE_UNAVAILABLE, Fleet.STORE_UNAVAILABLE);
        }
    }

    private synchronized Future<Boolean> attempt() {
        if (attempt == null || attempt.isDone()) {
            attempt = Threads.submit("store-probe", this::useStore);
        }
        return attempt;
    }

    /** A full disk still lets the store be read. */
    private boolean useStore() throws IOException, InterruptedException {
        trust.current();
        return !loop.lastWriteFailed()
                || loop.change((ledger, now) -> {
                    ledger.servers.put(server, now.millis());
                    return true;
                });
    }
}
