package dev.reeve.core.placement;

import dev.reeve.base.value.Port;
import dev.reeve.manifest.spec.ServiceSpec;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * A node, as one service finds it.
 *
 * @param closed why it takes none of that service's replicas now; empty if it does
 * @param siblings how many of them it has
 * @param ports those of the host that other services have there
 */
public record CandidateNode(
        String name,
        Map<String, String> labels,
        NodeOffer offer,
        String closed,
        long usedBytes,
        int siblings,
        List<Port> ports) {
    /** Why it cannot take one more. */
    public Optional<String> objectionTo(ServiceSpec spec) {
        return (closed.isEmpty() ? mismatch(spec) : Optional.of(closed))
                .or(() -> offer.objectionTo(spec))
                .or(() -> shortage(spec));
    }

    /** The first of the service's constraints that it does not meet. */
    public Optional<String> mismatch(ServiceSpec spec) {
        int most = spec.policy().placement().maxPerNode();
        if (most > 0 && siblings >= most) {
            return Optional.of("it has the max_replicas_per_node of " + most);
        }
        return spec.policy().placement().constraints().stream()
                .filter(constraint -> !constraint.holds(name, offer.architecture(), labels))
                .findFirst()
                .map(constraint -> "it does not meet " + constraint);
    }

    private Optional<String> shortage(ServiceSpec spec) {
        for (Port port : spec.hostPorts()) {
            // Published ports are shared among replicas, but two programs cannot bind one.
            if ((siblings > 0 && spec.inHostNetwork()) || ports.stream().anyMatch(port::overlaps)) {
                return Optional.of("port " + port.describe() + " is taken");
            }
        }
        return usedBytes + offer.cost(spec) > offer.memoryBytes()
                ? Optional.of("it has no room for " + spec.limits().memory() + " of memory")
                : Optional.empty();
    }

    /** The share of its memory that is allocated. */
    public double load() {
        return (double) usedBytes / Math.max(1, offer.memoryBytes());
    }

    CandidateNode having(ServiceSpec spec) {
        return new CandidateNode(name, labels, offer, closed, usedBytes + offer.cost(spec), siblings + 1, ports);
    }
}
