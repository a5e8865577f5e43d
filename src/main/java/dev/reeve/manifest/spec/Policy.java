package dev.reeve.manifest.spec;

import static java.util.Objects.requireNonNullElse;

import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What the agent decides by. A change here applies at once and restarts nothing.
 *
 * @param job whether another service waits for this one to complete
 * @param update null unless the user wrote one
 */
public record Policy(
        int replicas,
        List<Dependency> dependsOn,
        RestartPolicy restart,
        Backoff backoff,
        Duration startTimeout,
        boolean autostart,
        boolean job,
        @Nullable UpdatePolicy update,
        Placement placement) {
    public Policy {
        // A stored one need not have it.
        placement = requireNonNullElse(placement, Placement.ANYWHERE);
    }

    /** This policy, with the place among the project's services that {@code other} gives. */
    Policy placedAs(Policy other) {
        return new Policy(
                other.replicas,
                other.dependsOn,
                other.job == job ? restart : other.restart,
                backoff,
                startTimeout,
                other.autostart,
                other.job,
                other.update,
                other.placement);
    }
}
