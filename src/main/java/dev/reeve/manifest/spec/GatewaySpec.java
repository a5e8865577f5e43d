package dev.reeve.manifest.spec;

import dev.reeve.base.value.Values;
import org.jspecify.annotations.Nullable;

/**
 * How a service receives routed traffic.
 *
 * @param networkOf the container at whose address it listens; null if it is in the host's network
 * @param dns the server that answers the devices, through the service
 * @param helper null until the agent has chosen one that the host has
 * @param install where hev-socks5-tunnel comes from; null for the host's program
 */
public record GatewaySpec(
        String service,
        @Nullable String networkOf,
        Endpoint socks5,
        String dns,
        @Nullable Helper helper,
        @Nullable InstallSpec install,
        @Nullable Vlan vlan) {
    public static final String DEFAULT_DNS = "1.1.1.1";

    public enum Helper {
        HEV_SOCKS5_TUNNEL,
        REDSOCKS;

        public String program() {
            return Values.name(this).replace('_', '-');
        }
    }

    /** {@code id} is 0, and {@code subnet} null, to have one allocated. */
    public record Vlan(String parent, int id, @Nullable Subnet subnet, boolean dhcp) {}

    public GatewaySpec with(Helper chosen, @Nullable InstallSpec pinned) {
        return new GatewaySpec(service, networkOf, socks5, dns, chosen, pinned, vlan);
    }
}
