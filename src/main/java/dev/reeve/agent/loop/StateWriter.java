package dev.reeve.agent.loop;

import dev.reeve.agent.store.AgentStore;
import dev.reeve.agent.store.StoreGuard;
import dev.reeve.agent.store.UnusableStoreException;
import dev.reeve.agent.store.WriteBatch;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.core.lifecycle.MonotonicTime;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Writes the loop's decisions to the store, and retries while the disk refuses them. Only the loop calls it. */
public final class StateWriter {
    private static final Logger LOG = LoggerFactory.getLogger(StateWriter.class);
    private static final Duration RETRY_PAUSE = Duration.ofSeconds(1);

    private final AgentStore store;
    private final AgentCounters counters;
    private final WriteBatch unsaved;
    private CompletableFuture<Boolean> next = new CompletableFuture<>();
    private @Nullable String failureMessage;
    private MonotonicTime retryAt = MonotonicTime.NEVER;

    StateWriter(AgentStore store, WriteBatch unsaved, AgentCounters counters) {
        this.store = store;
        this.unsaved = unsaved;
        this.counters = counters;
    }

    /** Completes after the next write to the store. */
    public Future<Boolean> nextSave() {
        return next;
    }

    MonotonicTime retryAt() {
        return retryAt;
    }

    Optional<String> alert() {
        return Optional.ofNullable(failureMessage)
                .filter(_ -> store.guard().flatMap(StoreGuard::fault).isEmpty()) // a fault has its own alert
                .map(why -> "The agent " + why + ". Services are still supervised, but changes are refused.");
    }

    /** Requests' goals are already stored, and runs have their own records, so supervision continues if this fails. */
    void saveIfDue(MonotonicTime now) {
        if (unsaved.isEmpty() || (failureMessage != null && !retryAt.hasCome(now))) {
            return;
        }
        try {
            store.save(unsaved);
            saved();
        } catch (IOException failure) {
            if (failureMessage == null) {
                LOG.error("{}; trying again every second", failure.getMessage());
            }
            counters.count(AgentCounters.ErrorKind.STORE);
            failureMessage = failure.getMessage();
            retryAt = now.plus(RETRY_PAUSE);
        }
    }

    /** Returns once it is on disk, or refuses. */
    void saveIntent(WriteBatch intent) {
        try {
            if (!intent.isEmpty()) {
                store.saveDurably(unsaved, intent);
                saved();
            }
        } catch (IOException failure) {
            String remedy = failure instanceof UnusableStoreException
                    ? ""
                    : " Make room on that disk or repair it, and try again. `reeve kill` works meanwhile.";
            String message = "Nothing was changed, because the agent " + failure.getMessage() + "." + remedy;
            throw new RefusedException(ErrorCode.UNAVAILABLE, message);
        }
    }

    private void saved() {
        failureMessage = null;
        retryAt = MonotonicTime.NEVER;
        next.complete(true);
        next = new CompletableFuture<>();
    }
}
