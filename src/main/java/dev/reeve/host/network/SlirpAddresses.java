package dev.reeve.host.network;

import dev.reeve.manifest.spec.Subnet;

/** The fixed addresses that slirp4netns uses in a rootless agent's network namespace. */
final class SlirpAddresses {
    static final Subnet SUBNET = Subnet.parse("10.0.2.0/24");
    static final String HOST_LOOPBACK = "10.0.2.2";
    static final String RESOLVER = "10.0.2.3";
    static final String NAMESPACE = "10.0.2.100";

    private SlirpAddresses() {}
}
