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

/**
 * The state of a wait for a change. The handler updates it with each instance's view, and the waiting thread polls it.
 */
public final class PendingChange {
    /** {@code changed} has the current view of each instance that changed since the last poll. */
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

    /** When this instance caused a rollback. Its later output is from the previous version. */
    public Optional<Instant> undoneAt(InstanceId id) {
        return Optional.ofNullable(undoneAt.get(id));
    }

    /** Returns early once the time at which the wait ends is known. */
    public void sleep(Duration timeout) throws InterruptedException {
        boolean _ = stirred.tryAcquire(timeout.toMillis(), TimeUnit.MILLISECONDS);
    }
}
