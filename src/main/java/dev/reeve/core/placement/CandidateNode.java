package dev.reeve.core.placement;

import dev.reeve.base.value.Port;
import dev.reeve.manifest.spec.ServiceSpec;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * A node that is being considered for one service.
 *
 * @param closed why the node accepts no replica of the service now; empty if it accepts them
 * @param siblings the number of the service's replicas that it already has
 * @param ports the host ports that other services use on it
 */
public record CandidateNode(
        String name,
        Map<String, String> labels,
        NodeOffer offer,
        String closed,
        long usedBytes,
        int siblings,
        List<Port> ports) {
    /** Returns the reason why the node cannot take another replica, if there is one. */
    public Optional<String> objectionTo(ServiceSpec spec) {
        return (closed.isEmpty() ? mismatch(spec) : Optional.of(closed))
                .or(() -> offer.objectionTo(spec))
                .or(() -> shortage(spec));
    }

    /** Describes the first placement constraint that the node does not meet. */
    public Optional<String> mismatch(ServiceSpec spec) {
        int most = spec.policy().placement().maxPerNode();
        if (most > 0 && siblings >= most) {
            return Optional.of("it has the max_replicas_per_node of " + most);
        }
        return spec.policy().placement().constraints().stream()
                .filter(constraint -> !constraint.matches(name, offer.architecture(), labels))
                .findFirst()
                .map(constraint -> "it does not meet " + constraint);
    }

    private Optional<String> shortage(ServiceSpec spec) {
        for (Port port : spec.hostPorts()) {
            // Replicas can share a published port, but two processes cannot bind the same one.
            if ((siblings > 0 && spec.inHostNetwork()) || ports.stream().anyMatch(port::overlaps)) {
                return Optional.of("port " + port.describe() + " is taken");
            }
        }
        return usedBytes + offer.cost(spec) > offer.memoryBytes()
                ? Optional.of("it has no room for " + spec.limits().memory() + " of memory")
                : Optional.empty();
    }

    /** Returns the fraction of the node's memory that is allocated. */
    public double load() {
        return (double) usedBytes / Math.max(1, offer.memoryBytes());
    }

    CandidateNode withReplica(ServiceSpec spec) {
        return new CandidateNode(name, labels, offer, closed, usedBytes + offer.cost(spec), siblings + 1, ports);
    }
}
