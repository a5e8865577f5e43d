package dev.reeve.api.wire;

import dev.reeve.manifest.spec.Subnet;
import java.util.List;

/**
 * The fleet's settings for one node.
 *
 * @param mtu the overlay's MTU; 0 to derive it from the node's route to its server
 * @param reserveBytes memory kept for the host, if that is more than the node's own settings keep
 * @param key the WireGuard key that its peers are given
 * @param rekey whether it must offer a new key
 * @param authorities the fingerprints that identify its servers
 */
public record NodeConfig(
        Subnet subnet, Subnet pool, int mtu, long reserveBytes, String key, boolean rekey, List<String> authorities) {}
