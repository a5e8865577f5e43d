package dev.reeve.server.fleet.ledger;

import dev.reeve.core.lifecycle.MonotonicTime;
import dev.reeve.manifest.spec.Subnet;
import java.util.Map;
import java.util.TreeMap;

/**
 * A node that has joined the fleet.
 *
 * @param id appears in its certificates, and changes if it joins again
 */
public record EnrolledNode(String name, String id, Subnet subnet, Settings wishes, Keyring keys, boolean revoked) {
    /** The administrator's settings. An {@code mtu} of 0 lets the node choose. */
    public record Settings(Map<String, String> labels, boolean draining, int mtu, long reserveBytes) {
        /** Applies changes to the labels. An empty value removes a label. */
        public Settings labelled(Map<String, String> changes) {
            Map<String, String> changed = new TreeMap<>(labels);
            changed.putAll(changes);
            changed.values().removeIf(String::isEmpty);
            return new Settings(changed, draining, mtu, reserveBytes);
        }
    }

    /** {@code wireguard} is the public key that its peers get, or empty. */
    public record Keyring(String wireguard, MonotonicTime wireguardSince, MonotonicTime certificateExpires) {}

    public EnrolledNode with(Settings changed) {
        return new EnrolledNode(name, id, subnet, changed, keys, revoked);
    }

    public EnrolledNode with(Keyring changed) {
        return new EnrolledNode(name, id, subnet, wishes, changed, revoked);
    }
}
