package dev.reeve.api.change;

import dev.reeve.core.lifecycle.ConvergenceWait;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.core.lifecycle.InstanceView;
import dev.reeve.core.lifecycle.MonotonicTime;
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
public final class PendingChange {
    /** {@code changed} holds each instance that changed since the last news, as it is now. */
    public record News(
            List<InstanceView> changed,
            List<ConvergenceWait.Failure> failures,
            MonotonicTime endsAt,
            MonotonicTime now) {}

    private final ConvergenceWait wait;
    private final Map<InstanceId, InstanceView> changed = new LinkedHashMap<>();
    private final Map<InstanceId, Instant> undoneAt = new ConcurrentHashMap<>();
    private final Semaphore stirred = new Semaphore(0);

    public PendingChange(List<InstanceView> views, MonotonicTime now) {
        wait = new ConvergenceWait(views, now);
        views.forEach(view -> changed.put(view.id(), view));
    }

    public void see(InstanceView view, MonotonicTime now) {
        if (wait.see(view, now)) {
            if (!view.updateFailure().isEmpty() && view.rollingBack()) {
                undoneAt.putIfAbsent(view.id(), Instant.now());
            }
            changed.remove(view.id());
            changed.put(view.id(), view);
            if (!wait.endsAt().equals(MonotonicTime.NEVER)) {
                stirred.release();
            }
        }
    }

    public News takeNews(MonotonicTime now) {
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
