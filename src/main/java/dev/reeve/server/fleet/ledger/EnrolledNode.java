package dev.reeve.server.fleet.ledger;

import dev.reeve.core.lifecycle.MonotonicTime;
import dev.reeve.manifest.spec.Subnet;
import java.util.Map;
import java.util.TreeMap;

/**
 * A node that has joined.
 *
 * @param id is in its certificates, and is another if it joins again
 */
public record EnrolledNode(String name, String id, Subnet subnet, Wishes wishes, Keyring keys, boolean revoked) {
    /** What the operator has set. {@code mtu} is 0 to leave that to the node. */
    public record Wishes(Map<String, String> labels, boolean draining, int mtu, long reserveBytes) {
        /** A label with an empty value is taken away. */
        public Wishes labelled(Map<String, String> changes) {
            Map<String, String> changed = new TreeMap<>(labels);
            changed.putAll(changes);
            changed.values().removeIf(String::isEmpty);
            return new Wishes(changed, draining, mtu, reserveBytes);
        }
    }

    /** {@code wireguard} is the key that its peers are told, or empty. */
    public record Keyring(String wireguard, MonotonicTime wireguardSince, MonotonicTime certificateExpires) {}

    public EnrolledNode with(Wishes changed) {
        return new EnrolledNode(name, id, subnet, changed, keys, revoked);
    }

    public EnrolledNode with(Keyring changed) {
        return new EnrolledNode(name, id, subnet, wishes, changed, revoked);
    }
}
