package dev.reeve.agent.routing;

import static java.util.Objects.requireNonNull;

import dev.reeve.core.lifecycle.ServiceId;
import dev.reeve.manifest.spec.GatewaySpec;
import dev.reeve.manifest.spec.Subnet;
import org.jspecify.annotations.Nullable;

/** A gateway's allocation. Its interfaces, address, mark and table derive from {@code index}, which starts at 1. */
record GatewayAllocation(ServiceId service, int index, GatewaySpec.@Nullable Vlan vlan) {
    String project() {
        return service.project();
    }

    /** Returns the router's address on the VLAN. */
    String vlanAddress() {
        return Subnet.address(vlanSubnet().first() + 1);
    }

    Subnet vlanSubnet() {
        return requireNonNull(requireNonNull(vlan).subnet());
    }
}
