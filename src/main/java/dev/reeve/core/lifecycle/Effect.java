package dev.reeve.core.lifecycle;

import dev.reeve.manifest.spec.HealthCheck;
import dev.reeve.manifest.spec.ServiceSpec;

/** Work for the machine. Each is answered by reports that carry its {@code run}. */
public sealed interface Effect {
    InstanceId id();

    record Launch(InstanceId id, long run, long revision, ServiceSpec spec) implements Effect {}

    record Stop(InstanceId id, long run) implements Effect {}

    /** {@code ready} says whether the run has ever been. */
    record Check(InstanceId id, long run, long probe, boolean ready, ServiceSpec spec, HealthCheck check)
            implements Effect {}

    /** Removes what the instance has on the machine, other than its logs. */
    record Destroy(InstanceId id, long run) implements Effect {}
}
