package dev.reeve.lifecycle;

import dev.reeve.manifest.spec.ServiceSpec;
import java.util.List;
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
 */
public record Goal(
        String project,
        String owner,
        ServiceSpec spec,
        Desire desire,
        long revision,
        long attempt,
        long lastRevision,
        @Nullable Rollout rollout) {
    public enum Desire {
        RUNNING,
        STOPPED,
        /** Kept, for the order of stopping, until the last instance is gone. */
        REMOVED
    }

    public Goal {
        lastRevision = Math.max(lastRevision, revision);
    }

    public static List<ServiceSpec> specsToKeep(List<Goal> goals) {
        return goals.stream()
                .filter(goal -> goal.desire != Desire.REMOVED)
                .map(Goal::spec)
                .toList();
    }

    public ServiceId id() {
        return new ServiceId(project, spec.name());
    }

    /** Its spec, and the earlier ones that a rollout may still start. */
    public Stream<ServiceSpec> specs() {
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
