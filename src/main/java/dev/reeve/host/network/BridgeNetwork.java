package dev.reeve.host.network;

import dev.reeve.manifest.spec.NetworkSpec;
import dev.reeve.manifest.spec.Subnet;
import org.jspecify.annotations.Nullable;

/**
 * A network that has its subnet.
 *
 * @param index tells its bridge from the agent's others
 * @param kept whether it was made by hand, and so stays without members
 * @param project the fleet's project that it belongs to, with a part on each of that one's nodes; otherwise null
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

    String gateway() {
        return spec.gateway() != null ? spec.gateway() : Subnet.address(subnet.first() + 1);
    }
}
