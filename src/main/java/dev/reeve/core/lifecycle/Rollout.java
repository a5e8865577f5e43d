package dev.reeve.core.lifecycle;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.manifest.spec.SupervisionPolicy;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * How far the replacing of a service's replicas has come. It is stored with the goal, so any agent can go on with it.
 *
 * @param behind the replicas whose turn has not come, with the revision that each keeps until then
 * @param versions the specs of those revisions, and of {@code fallback}
 * @param fallback the last revision that all replicas ran
 */
public record Rollout(
        Stage stage,
        boolean paused,
        NavigableMap<Integer, Long> behind,
        NavigableMap<Long, ServiceSpec> versions,
        long fallback,
        @Nullable Failure failure) {
    public enum Stage {
        FORWARD,
        BACKWARD,
        /** Over, and kept only to tell of its failure. */
        UNDONE
    }

    public record Failure(int replica, String reason) {}

    /**
     * The goal that takes a service from {@code old} to {@code next}'s spec: replica by replica where it has several, or
     * asks for that, and has something running to keep.
     */
    static Goal replace(Goal old, Goal next, List<InstanceView> views) {
        SupervisionPolicy policy = next.spec().policy();
        Optional<Rollout> unfinished = Optional.ofNullable(old.rollout()).filter(it -> it.stage != Stage.UNDONE);
        NavigableMap<Integer, Long> running = new TreeMap<>();
        for (InstanceView view : views) {
            int replica = view.id().replica();
            if (view.state() == InstanceState.RUNNING
                    && view.wanted()
                    && requireNonNull(view.run()).revision() == old.revisionOf(replica)) {
                running.put(replica, old.revisionOf(replica));
            }
        }
        boolean gradual = !policy.job()
                && (Math.max(policy.replicas(), old.spec().policy().replicas()) > 1 || policy.update() != null);
        if (!gradual || old.desire() != Goal.Desire.RUNNING || (running.isEmpty() && unfinished.isEmpty())) {
            return next.revised();
        }
        long fallback = unfinished.map(Rollout::fallback).orElse(old.revision());
        if (fallback != old.revision()
                && next.spec().changesSince(old.at(fallback).spec()).isEmpty()) {
            return next.rolling(next.spec(), fallback, towards(fallback, Stage.BACKWARD, old, running, fallback, null));
        }
        Goal revised = next.revised();
        return revised.rolling(towards(revised.revision(), Stage.FORWARD, old, running, fallback, null));
    }

    /** The goal that puts the fallback back: at once on every replica but those that are {@code working} or behind. */
    static Goal undo(Goal goal, Collection<Integer> working, Failure failure) {
        Rollout rollout = requireNonNull(goal.rollout());
        NavigableMap<Integer, Long> running = new TreeMap<>(rollout.behind);
        working.forEach(replica -> running.put(replica, goal.revision()));
        long fallback = rollout.fallback;
        return goal.rolling(
                goal.at(fallback).spec(),
                fallback,
                towards(fallback, Stage.BACKWARD, goal, running, fallback, failure));
    }

    private static Rollout towards(
            long target, Stage stage, Goal from, Map<Integer, Long> running, long fallback, @Nullable Failure failure) {
        NavigableMap<Integer, Long> behind = new TreeMap<>(running);
        behind.values().removeIf(revision -> revision == target);
        NavigableMap<Long, ServiceSpec> versions = new TreeMap<>();
        Stream.concat(behind.values().stream(), Stream.of(fallback))
                .forEach(revision -> versions.computeIfAbsent(
                        revision, _ -> from.at(revision).spec()));
        return new Rollout(stage, false, behind, versions, fallback, failure);
    }

    boolean isMoving() {
        return stage != Stage.UNDONE && !paused;
    }

    Rollout reaching(Collection<Integer> replicas) {
        NavigableMap<Integer, Long> rest = new TreeMap<>(behind);
        replicas.forEach(rest::remove);
        return new Rollout(stage, false, rest, versions, fallback, failure);
    }

    /** The failure that began a rollback stays the one to tell of. */
    Rollout pausedBy(Failure cause) {
        return new Rollout(stage, true, behind, versions, fallback, requireNonNullElse(failure, cause));
    }

    Rollout resumed() {
        return paused ? new Rollout(stage, false, behind, versions, fallback, null) : this;
    }

    /** Null if there is nothing to tell of. */
    @Nullable
    Rollout finished() {
        return failure == null
                ? null
                : new Rollout(Stage.UNDONE, false, new TreeMap<>(), new TreeMap<>(), fallback, failure);
    }

    /** To follow the name of the replica that failed; empty without a failure. */
    String describeFailure() {
        if (failure == null) {
            return "";
        }
        return failure.reason
                + switch (stage) {
                    case FORWARD -> ", so the update is paused; `reeve up` goes on with it";
                    case BACKWARD ->
                        paused
                                ? ", and the rollback is paused because the previous version fails too"
                                : ", so the update is being rolled back";
                    case UNDONE -> ", so the update was rolled back";
                };
    }
}
