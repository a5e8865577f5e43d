package dev.reeve.core.lifecycle;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.manifest.spec.SupervisionPolicy;
import java.util.Collection;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * The progress of a rolling update. It is stored with the goal, so a new agent can continue it.
 *
 * @param behind the replicas that are waiting for their turn, with the revision that each runs until then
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
        /** The rollback is complete. The record is kept only to report the failure. */
        UNDONE
    }

    public record Failure(int replica, String reason) {}

    /**
     * Returns the goal that takes a service from {@code old} to {@code next}'s spec. The update is rolling if the
     * service has several replicas or an update policy, and some replica is running.
     *
     * @param running the revision of each replica that is running as {@code old} requires
     */
    public static Goal replace(Goal old, Goal next, Map<Integer, Long> running) {
        SupervisionPolicy policy = next.spec().policy();
        boolean gradual = !policy.job()
                && (Math.max(policy.replicas(), old.spec().policy().replicas()) > 1 || policy.update() != null);
        if (!gradual || old.desire() != Goal.Desire.RUNNING || (running.isEmpty() && !old.midUpdate())) {
            return next.revised();
        }
        long fallback = old.midUpdate() ? requireNonNull(old.rollout()).fallback : old.revision();
        if (fallback != old.revision()
                && next.spec().changesSince(old.atRevision(fallback).spec()).isEmpty()) {
            Rollout back = towards(fallback, Stage.BACKWARD, old, running, fallback, null);
            return next.withRollout(next.spec(), fallback, back);
        }
        Goal revised = next.revised();
        return revised.withRollout(towards(revised.revision(), Stage.FORWARD, old, running, fallback, null));
    }

    /**
     * Returns the goal that rolls back to the fallback. Replicas that are {@code working} or behind wait for their
     * turn, and the others are replaced at once.
     */
    static Goal undo(Goal goal, Collection<Integer> working, Failure failure) {
        Rollout rollout = requireNonNull(goal.rollout());
        NavigableMap<Integer, Long> running = new TreeMap<>(rollout.behind);
        working.forEach(replica -> running.put(replica, goal.revision()));
        long fallback = rollout.fallback;
        Rollout back = towards(fallback, Stage.BACKWARD, goal, running, fallback, failure);
        return goal.withRollout(goal.atRevision(fallback).spec(), fallback, back);
    }

    private static Rollout towards(
            long target, Stage stage, Goal from, Map<Integer, Long> running, long fallback, @Nullable Failure failure) {
        NavigableMap<Integer, Long> behind = new TreeMap<>(running);
        behind.values().removeIf(revision -> revision == target);
        NavigableMap<Long, ServiceSpec> versions = new TreeMap<>();
        versions.put(fallback, from.atRevision(fallback).spec());
        behind.values()
                .forEach(revision -> versions.computeIfAbsent(
                        revision, _ -> from.atRevision(revision).spec()));
        return new Rollout(stage, false, behind, versions, fallback, failure);
    }

    /** Not named "is...", which would add a property to the stored JSON. */
    boolean inProgress() {
        return stage != Stage.UNDONE && !paused;
    }

    Rollout advancedTo(Collection<Integer> replicas) {
        NavigableMap<Integer, Long> rest = new TreeMap<>(behind);
        replicas.forEach(rest::remove);
        return new Rollout(stage, false, rest, versions, fallback, failure);
    }

    /** Pauses the rollout. If a rollback fails too, the original failure is still the one reported. */
    Rollout pausedBy(Failure cause) {
        return new Rollout(stage, true, behind, versions, fallback, requireNonNullElse(failure, cause));
    }

    Rollout resumed() {
        return paused ? new Rollout(stage, false, behind, versions, fallback, null) : this;
    }

    /** Returns what to store after the last step: null, unless there is a failure to report. */
    @Nullable
    Rollout finished() {
        return failure == null
                ? null
                : new Rollout(Stage.UNDONE, false, new TreeMap<>(), new TreeMap<>(), fallback, failure);
    }

    /** Describes the failure, as text to follow the replica's name. Returns an empty string if there is none. */
    String describeFailure() {
        if (failure == null) {
            return "";
        }
        return failure.reason
                + switch (stage) {
                    case FORWARD -> ", so the update is paused; `reeve up` resumes it";
                    case BACKWARD ->
                        paused
                                ? ", and the rollback is paused because the previous version fails too"
                                : ", so the update is being rolled back";
                    case UNDONE -> ", so the update was rolled back";
                };
    }
}
