package dev.reeve.core.lifecycle;

import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Follows some instances until each is where it was wanted when the wait began, or one has failed to get there. */
public final class ConvergenceWait {
    /** A service counts as up once it has lived this long, even if it is healthy: a probe may have reached whoever holds its port. No dependent waits for this. */
    public static final Duration SETTLING_TIME = Duration.ofMillis(500);

    /** {@code overtaken} is true when another command changed what is wanted of the instance. */
    public record Failure(InstanceId id, String reason, boolean overtaken) {}

    private final Map<InstanceId, InstanceView> first = new HashMap<>();
    private final Set<InstanceId> pending = new HashSet<>();
    private final Set<InstanceId> moving = new HashSet<>();
    private final Set<InstanceId> rollingBack = new HashSet<>();
    private final Map<InstanceId, Failure> failures = new LinkedHashMap<>();
    private MonotonicTime settledAt = new MonotonicTime(Long.MIN_VALUE);
    private MonotonicTime failedAt = MonotonicTime.NEVER;

    public ConvergenceWait(Collection<InstanceView> views, MonotonicTime now) {
        views.forEach(view -> first.put(view.id(), view));
        views.forEach(view -> see(view, now));
    }

    /** Returns whether the instance is one of those followed. */
    public boolean see(InstanceView view, MonotonicTime now) {
        InstanceView atFirst = first.get(view.id());
        if (atFirst == null) {
            return false;
        }
        boolean arrived =
                view.progress() == InstanceView.Progress.ARRIVED || view.progress() == InstanceView.Progress.GONE;
        mark(pending, view.id(), !arrived);
        mark(moving, view.id(), !arrived && view.state().isActive());
        mark(rollingBack, view.id(), view.rollingBack());
        if (!view.updateFailure().isEmpty() && atFirst.updateFailure().isEmpty()) {
            failures.remove(view.id());
            fail(new Failure(view.id(), view.updateFailure(), false), now);
        } else if (view.wanted() != atFirst.wanted()) {
            fail(
                    new Failure(
                            view.id(),
                            view.wanted() ? "was started by another command" : "was stopped by another command",
                            true),
                    now);
        } else if ((view.wanted() || view.state() == InstanceState.STOPPING)
                && view.progress() == InstanceView.Progress.STUCK) {
            fail(
                    new Failure(view.id(), (view.state() == InstanceState.WAITING ? "is " : "") + view.reason(), false),
                    now);
        } else if (view.wanted()
                && view.history().setbacks() > atFirst.history().setbacks()) {
            fail(new Failure(view.id(), view.history().lastSetback(), false), now);
        }
        if (arrived && view.run() != null) {
            settledAt = settledAt.orLater(view.run().began().plus(SETTLING_TIME));
        }
        return true;
    }

    private void fail(Failure failure, MonotonicTime now) {
        failures.putIfAbsent(failure.id(), failure);
        failedAt = failedAt.orEarlier(now);
    }

    private static void mark(Set<InstanceId> set, InstanceId id, boolean member) {
        if (member) {
            set.add(id);
        } else {
            set.remove(id);
        }
    }

    /** When all will have arrived and settled, as things stand. */
    public MonotonicTime arrivesAt() {
        return pending.isEmpty() ? settledAt : MonotonicTime.NEVER;
    }

    /** When to stop waiting, as things stand. After a failure, those that are on their way get a moment to show theirs, and a rollback its time. */
    public MonotonicTime endsAt() {
        if (failures.isEmpty()) {
            return arrivesAt();
        }
        if (!rollingBack.isEmpty()) {
            return MonotonicTime.NEVER;
        }
        return moving.isEmpty() ? failedAt : failedAt.plus(SETTLING_TIME);
    }

    boolean isPending(InstanceId id) {
        return pending.contains(id);
    }

    public List<Failure> failures() {
        return List.copyOf(failures.values());
    }

    Optional<Failure> failureOf(InstanceId id) {
        return Optional.ofNullable(failures.get(id));
    }
}
