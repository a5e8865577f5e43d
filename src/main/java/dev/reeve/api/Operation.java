package dev.reeve.api;

import dev.reeve.lifecycle.InstanceId;
import dev.reeve.lifecycle.InstanceView;
import dev.reeve.lifecycle.Moment;
import dev.reeve.lifecycle.Wait;
import java.time.Duration;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/** A command's wait for its change. An agent's loop feeds it; the command's thread sleeps on it and asks the loop for news. */
public final class Operation {
    /** {@code changed} holds each instance that changed since the last news, as it is now. */
    public record News(List<InstanceView> changed, List<Wait.Failure> failures, Moment endsAt, Moment now) {}

    private final Wait wait;
    private final Map<InstanceId, InstanceView> changed = new LinkedHashMap<>();
    private final Map<InstanceId, Instant> undoneAt = new ConcurrentHashMap<>();
    private final Semaphore stirred = new Semaphore(0);

    public Operation(List<InstanceView> views, Moment now) {
        wait = new Wait(views, now);
        views.forEach(view -> changed.put(view.id(), view));
    }

    public void see(InstanceView view, Moment now) {
        if (wait.see(view, now)) {
            if (!view.updateFailure().isEmpty() && view.rollingBack()) {
                undoneAt.putIfAbsent(view.id(), Instant.now());
            }
            changed.remove(view.id());
            changed.put(view.id(), view);
            if (!wait.endsAt().equals(Moment.NEVER)) {
                stirred.release();
            }
        }
    }

    public News takeNews(Moment now) {
        stirred.drainPermits();
        News news = new News(List.copyOf(changed.values()), wait.failures(), wait.endsAt(), now);
        changed.clear();
        return news;
    }

    /** When a rollback began that this instance caused. What it wrote later is the previous version's. */
    public Optional<Instant> undoneAt(InstanceId id) {
        return Optional.ofNullable(undoneAt.get(id));
    }

    /** Returns early when the end comes in sight. */
    public void sleep(Duration timeout) throws InterruptedException {
        boolean _ = stirred.tryAcquire(timeout.toMillis(), TimeUnit.MILLISECONDS);
    }
}
