package dev.reeve.core.lifecycle;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.reeve.manifest.spec.ServiceSpec;

/**
 * One replica's own goal, on a node that has only some of a service's replicas.
 *
 * @param dependencyUnready whether it must not be restarted for ill health
 * @param restartDelayMillis how long its probes must have failed before such a restart, so that the node can hear first
 *     of a dependency that has failed elsewhere
 */
public record ReplicaGoal(
        ServiceSpec spec,
        DesiredState order,
        long revision,
        long attempt,
        @JsonInclude(JsonInclude.Include.NON_DEFAULT) boolean dependencyUnready,
        @JsonInclude(JsonInclude.Include.NON_DEFAULT) long restartDelayMillis) {}
