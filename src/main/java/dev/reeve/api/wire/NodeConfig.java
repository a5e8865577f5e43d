package dev.reeve.api.wire;

import dev.reeve.manifest.spec.Subnet;
import java.util.List;

/**
 * What the fleet has settled for one node.
 *
 * @param mtu of the overlay; 0 to go by the node's way to its server
 * @param reserveBytes kept for the host, if that is more than the node's own settings keep
 * @param key the WireGuard key that its peers are told
 * @param rekey whether it is to offer another
 * @param authorities the fingerprints by which it is to know its servers
 */
public record NodeConfig(
        Subnet subnet, Subnet pool, int mtu, long reserveBytes, String key, boolean rekey, List<String> authorities) {}
