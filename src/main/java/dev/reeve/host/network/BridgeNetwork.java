package dev.reeve.host.network;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.manifest.spec.NetworkSpec;
import dev.reeve.manifest.spec.Subnet;
import java.io.IOException;
import java.util.Set;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * A network with its allocated subnet.
 *
 * @param index distinguishes its bridge from the agent's other bridges
 * @param kept whether {@code reeve network create} made it, so that it stays when it has no members
 * @param project the fleet project whose nodes each have a part of this network; null for a local network
 */
record BridgeNetwork(
        NetworkSpec spec,
        int index,
        Subnet subnet,
        int mtu,
        boolean kept,
        @Nullable String project) {
    String name() {
        return spec.name();
    }

    boolean hasBridge() {
        return spec.parent() == null;
    }

    String bridge(String prefix) {
        return prefix + "b" + index;
    }

    String gateway() {
        return spec.gateway() != null ? spec.gateway() : Subnet.address(subnet.first() + 1);
    }

    /** Counts down from the top of a declared subnet, since users number fixed addresses from the bottom. */
    String freeAddress(Set<String> leased) throws IOException {
        Subnet range = requireNonNullElse(spec.range(), subnet);
        boolean downwards = spec.subnet() != null && spec.range() == null;
        return LongStream.range(0, range.size())
                .map(step -> downwards ? range.last() - step : range.first() + step)
                .filter(subnet::isHostAddress)
                .mapToObj(Subnet::address)
                .filter(address ->
                        !leased.contains(address) && !spec.reserved().contains(address) && !address.equals(gateway()))
                .findFirst()
                .orElseThrow(() -> new IOException("the network " + name() + " has no address left in " + range));
    }
}
