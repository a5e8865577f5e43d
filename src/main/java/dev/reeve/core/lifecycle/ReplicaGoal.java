package dev.reeve.core.lifecycle;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.reeve.manifest.spec.ServiceSpec;

/**
 * The goal of one replica on a fleet's node, which may have only some of the service's replicas.
 *
 * @param dependencyUnready whether a dependency is not ready, so that the replica must not be restarted for being
 *     unhealthy
 * @param restartDelayMillis how long its probes must fail before such a restart, which gives the node time to learn of
 *     a dependency that has failed on another node
 */
public record ReplicaGoal(
        ServiceSpec spec,
        DesiredState order,
        long revision,
        long attempt,
        @JsonInclude(JsonInclude.Include.NON_DEFAULT) boolean dependencyUnready,
        @JsonInclude(JsonInclude.Include.NON_DEFAULT) long restartDelayMillis) {}
