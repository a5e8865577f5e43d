package dev.reeve.wire;

import dev.reeve.lifecycle.InstanceId;
import dev.reeve.lifecycle.Order;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.manifest.spec.Values;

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
        Order order,
        long revision,
        long attempt,
        boolean dependencyUnready,
        ServiceSpec spec) {
    /** The digest of a node's assignments is the sum of these. */
    public static long digest(InstanceId id, long serial, long generation, Order order, long revision) {
        return (id + " " + serial + " " + generation + " " + Values.name(order) + " " + revision).hashCode();
    }

    public long digest() {
        return digest(id, serial, generation, order, revision);
    }
}
