package dev.reeve.routing;

import static java.util.Objects.requireNonNull;

import dev.reeve.lifecycle.ServiceId;
import dev.reeve.manifest.spec.Gateway;
import dev.reeve.manifest.spec.Subnet;
import org.jspecify.annotations.Nullable;

/** What a gateway has been allocated. Its interfaces, address, mark and table follow from {@code index}, which is from 1. */
record Slot(ServiceId service, int index, Gateway.@Nullable Vlan vlan) {
    /** The router's own on the VLAN. */
    String vlanAddress() {
        return Subnet.address(vlanSubnet().first() + 1);
    }

    Subnet vlanSubnet() {
        return requireNonNull(requireNonNull(vlan).subnet());
    }
}
