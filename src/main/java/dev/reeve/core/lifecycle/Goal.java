package dev.reeve.core.lifecycle;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.reeve.manifest.spec.ServiceSpec;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What is wanted of a service. Every command is a change of goals, stored before it is acted on, so any agent can finish
 * what another began.
 *
 * @param owner the manifest that the service came from
 * @param revision a run of another revision is replaced
 * @param attempt raising it gives failed instances a new try, and leaves live ones alone
 * @param lastRevision the highest so far, which is above {@code revision} after a rollback
 * @param allocated on a fleet's node, the replicas that it has, which go by this and not by the rest; otherwise null
 */
public record Goal(
        String project,
        String owner,
        ServiceSpec spec,
        Desire desire,
        long revision,
        long attempt,
        long lastRevision,
        @Nullable Rollout rollout,
        @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable NavigableMap<Integer, ReplicaGoal> allocated) {
    public enum Desire {
        RUNNING,
        STOPPED,
        /** Kept, for the order of stopping, until the last instance is gone. */
        REMOVED
    }

    public Goal {
        lastRevision = Math.max(lastRevision, revision);
    }

    Goal(
            String project,
            String owner,
            ServiceSpec spec,
            Desire desire,
            long revision,
            long attempt,
            long lastRevision,
            @Nullable Rollout rollout) {
        this(project, owner, spec, desire, revision, attempt, lastRevision, rollout, null);
    }

    /** For a node. {@code spec} gives the service its place among the others there. */
    public static Goal allocating(
            String project, String owner, ServiceSpec spec, NavigableMap<Integer, ReplicaGoal> replicas) {
        Desire desire =
                replicas.values().stream().anyMatch(replica -> replica.order().wantsRun())
                        ? Desire.RUNNING
                        : replicas.isEmpty() ? Desire.REMOVED : Desire.STOPPED;
        return new Goal(project, owner, spec, desire, 0, 0, 0, null, replicas);
    }

    /** The instances that these goals keep, whether or not they are to run. */
    public static Map<InstanceId, ServiceSpec> instancesToKeep(List<Goal> goals) {
        Map<InstanceId, ServiceSpec> instances = new TreeMap<>();
        for (Goal goal : goals) {
            goal.replicas().forEach(replica -> instances.put(goal.id().replica(replica), goal.of(replica).spec));
        }
        return instances;
    }

    /** The numbers of those that it keeps. */
    public IntStream replicas() {
        return allocated != null
                ? allocated.keySet().stream().mapToInt(Integer::intValue)
                : IntStream.rangeClosed(
                        1, desire == Desire.REMOVED ? 0 : spec.policy().replicas());
    }

    boolean keeps(int replica) {
        return allocated != null
                ? allocated.containsKey(replica)
                : desire != Desire.REMOVED && replica <= spec.policy().replicas();
    }

    /** Whether a fleet gives a replica this order. */
    boolean orders(int replica, DesiredState order) {
        ReplicaGoal own = allocated == null ? null : allocated.get(replica);
        return own != null && own.order() == order;
    }

    boolean hasUnreadyDependencyInFleet(int replica) {
        ReplicaGoal own = allocated == null ? null : allocated.get(replica);
        return own != null && own.dependencyUnready();
    }

    Duration restartDelayInFleet(int replica) {
        ReplicaGoal own = allocated == null ? null : allocated.get(replica);
        return own == null ? Duration.ZERO : Duration.ofMillis(own.restartDelayMillis());
    }

    /** This goal as it stands for one replica. */
    Goal of(int replica) {
        ReplicaGoal own = allocated == null ? null : allocated.get(replica);
        return own == null
                ? this
                : new Goal(project, owner, own.spec(), desire, own.revision(), own.attempt(), 0, null);
    }

    public ServiceId id() {
        return new ServiceId(project, spec.name());
    }

    /** Its spec, and the earlier ones that a rollout may still start. */
    public Stream<ServiceSpec> specs() {
        if (allocated != null) {
            return Stream.concat(Stream.of(spec), allocated.values().stream().map(ReplicaGoal::spec))
                    .distinct();
        }
        return Stream.concat(Stream.of(spec), rollout == null ? Stream.empty() : rollout.versions().values().stream());
    }

    /** The revision that a replica is to run for now. */
    long revisionOf(int replica) {
        return rollout == null ? revision : rollout.behind().getOrDefault(replica, revision);
    }

    /** This goal as it stands for a revision of its rollout; itself for any other. */
    Goal at(long earlier) {
        ServiceSpec version = rollout == null || earlier == revision
                ? null
                : rollout.versions().get(earlier);
        return version == null ? this : rolling(version.placedAs(spec), earlier, rollout);
    }

    Goal with(Desire changed) {
        return new Goal(project, owner, spec, changed, revision, attempt, lastRevision, rollout);
    }

    Goal with(String newOwner, ServiceSpec newSpec) {
        return new Goal(project, newOwner, newSpec, desire, revision, attempt, lastRevision, rollout);
    }

    Goal rolling(@Nullable Rollout next) {
        return rolling(spec, revision, next);
    }

    Goal rolling(ServiceSpec newSpec, long newRevision, @Nullable Rollout next) {
        return new Goal(project, owner, newSpec, desire, newRevision, attempt, lastRevision, next);
    }

    /** Every replica is to be replaced at once. */
    Goal revised() {
        return new Goal(project, owner, spec, Desire.RUNNING, lastRevision + 1, attempt, lastRevision, null);
    }

    Goal retried() {
        Rollout resumed = rollout == null ? null : rollout.resumed();
        return new Goal(project, owner, spec, Desire.RUNNING, revision, attempt + 1, lastRevision, resumed);
    }
}
