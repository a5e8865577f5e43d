package dev.reeve.core.lifecycle;

import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.manifest.spec.ServiceSpec;
import java.util.List;
import java.util.Optional;

/**
 * A service that is on the machine but has no goal in the store. It is not touched until a command adopts, stops or
 * removes it.
 *
 * @param running its runs that have started and are not stopping
 * @param lastRevision the highest revision that any of its instances has had
 */
public record UnmanagedService(ServiceId id, List<Replica> running, long lastRevision) {
    /** The reason that {@code status} shows for each of its instances. */
    static final String REASON = "unmanaged: the agent's store does not know it";

    /** {@code fingerprint} is empty if the run's record has none. */
    public record Replica(long revision, String fingerprint) {}

    /** The goal that an {@code up} gives the service, and the plan's step for it. */
    public record Adoption(Goal goal, Plan.Step step) {}

    /** Adopts the service. Runs of exactly this spec are kept, and the others are replaced. */
    public Adoption adopt(String owner, ServiceSpec spec) {
        String fingerprint = SpecFingerprint.of(spec);
        // Secret versions restarted from 1 with the new store, so the same number may now mean another value.
        boolean hasSecrets = !spec.provisions().secrets().isEmpty();
        Optional<Replica> same = running.stream()
                .filter(replica -> !hasSecrets && replica.fingerprint().equals(fingerprint))
                .findFirst();
        long revision = same.map(Replica::revision).orElse(lastRevision + 1);
        Goal goal = new Goal(id.project(), owner, spec, Goal.Desire.RUNNING, revision, 0, lastRevision, null);
        if (running.isEmpty()) {
            return new Adoption(goal, new Plan.Step(id.name(), Plan.Action.START, "was unmanaged"));
        }
        if (running.stream().allMatch(replica -> replica.revision() == revision)) {
            return new Adoption(
                    goal, new Plan.Step(id.name(), Plan.Action.UPDATE, "was unmanaged; adopted as it runs"));
        }
        String why = hasSecrets ? "its secrets may have changed" : "is not known to run this version";
        Plan.Action action = spec.usesImage() ? Plan.Action.RECREATE : Plan.Action.RESTART;
        return new Adoption(goal, new Plan.Step(id.name(), action, "was unmanaged, and " + why));
    }

    /** Returns the error for a command that needs the service's spec. */
    public RefusedException refusal() {
        return new RefusedException(
                ErrorCode.CONFLICT,
                "The service " + id.name() + " of " + id.project()
                        + " is unmanaged: the agent's store does not know it. `reeve up` with its manifest adopts it.");
    }
}
