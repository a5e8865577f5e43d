package dev.reeve.agent.routing;

import static java.util.Objects.requireNonNull;

import dev.reeve.core.lifecycle.ServiceId;
import dev.reeve.manifest.spec.GatewaySpec;
import dev.reeve.manifest.spec.Subnet;
import org.jspecify.annotations.Nullable;

/** A gateway's allocation. Its interfaces, address, mark and table derive from {@code index}, which starts at 1. */
public record GatewayAllocation(ServiceId service, int index, GatewaySpec.@Nullable Vlan vlan) {
    /** Returns the router's address on the VLAN. */
    String vlanAddress() {
        return Subnet.address(vlanSubnet().first() + 1);
    }

    public Subnet vlanSubnet() {
        return requireNonNull(requireNonNull(vlan).subnet());
    }
}
