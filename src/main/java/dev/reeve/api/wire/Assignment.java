package dev.reeve.api.wire;

import dev.reeve.base.value.Values;
import dev.reeve.core.lifecycle.DesiredState;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.manifest.spec.ServiceSpec;

/**
 * An allocation, as its node gets it.
 *
 * @param serial tells it from earlier allocations of that instance
 * @param generation is another whenever anything else here is
 * @param dependencyUnready whether the node must not restart it for ill health
 */
public record Assignment(
        InstanceId id,
        long serial,
        long generation,
        DesiredState order,
        long revision,
        long attempt,
        boolean dependencyUnready,
        ServiceSpec spec) {
    /** The digest of a node's assignments is the sum of these. */
    public static long digest(InstanceId id, long serial, long generation, DesiredState order, long revision) {
        return (id + " " + serial + " " + generation + " " + Values.name(order) + " " + revision).hashCode();
    }

    public long digest() {
        return digest(id, serial, generation, order, revision);
    }
}
