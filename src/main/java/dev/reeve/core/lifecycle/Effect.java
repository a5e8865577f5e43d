package dev.reeve.core.lifecycle;

import static java.util.Objects.requireNonNull;

import dev.reeve.manifest.spec.HealthCheck;
import dev.reeve.manifest.spec.ServiceSpec;

/** An action for the agent to carry out. The results come back as {@link RunEvent}s with the same {@code run}. */
public sealed interface Effect {
    InstanceId id();

    record Launch(InstanceId id, long run, long revision, ServiceSpec spec) implements Effect {}

    record Stop(InstanceId id, long run) implements Effect {}

    /** Runs a health probe. {@code ready} is true if the run has ever been ready. */
    record Check(InstanceId id, long run, long probe, boolean ready, ServiceSpec spec) implements Effect {
        public HealthCheck check() {
            return requireNonNull(spec.healthCheck());
        }
    }

    /** Removes the instance's files and other resources, except its logs. */
    record Destroy(InstanceId id, long run) implements Effect {}
}
