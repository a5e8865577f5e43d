package dev.reeve.agent.routing;

import static java.util.Objects.requireNonNull;

import dev.reeve.core.lifecycle.ServiceId;
import dev.reeve.manifest.spec.GatewaySpec;
import dev.reeve.manifest.spec.Subnet;
import org.jspecify.annotations.Nullable;

/** What a gateway has been allocated. Its interfaces, address, mark and table follow from {@code index}, which is from 1. */
public record GatewayAllocation(ServiceId service, int index, GatewaySpec.@Nullable Vlan vlan) {
    /** The router's own on the VLAN. */
    String vlanAddress() {
        return Subnet.address(vlanSubnet().first() + 1);
    }

    public Subnet vlanSubnet() {
        return requireNonNull(requireNonNull(vlan).subnet());
    }
}
