package dev.reeve.server.fleet.ledger;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.reeve.core.lifecycle.MonotonicTime;
import dev.reeve.core.lifecycle.ProjectReconciler;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The smaller kinds of record. docs/internals/formats.md has their keys. */
public final class LedgerRecords {
    private LedgerRecords() {}

    /** Why some of a service's replicas are not where they should be. */
    public record Obstacle(String service, List<Integer> replicas, ProjectReconciler.Hindrance hindrance) {}

    public record Obstacles(List<Obstacle> all) {}

    /**
     * When a project is next to be looked at, though nothing changes.
     *
     * @param fault why the last attempt to schedule it failed; null if it did not
     */
    public record Timing(
            Map<String, ProjectReconciler.Watch> watches,
            MonotonicTime alarm,

            @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable
            String fault) {}

    public record Booting(int layersComplete, boolean failed) {}

    /** {@code project} is empty for a volume that was made by hand. */
    public record VolumeHome(String name, String node, String project) {}

    /** {@code created} is in milliseconds since the epoch. */
    public record SealedSecret(String name, long version, long created, String base64) {
        public static String key(String name, long version) {
            return name + "@" + version;
        }
    }

    /** {@code digest} is of its secret. */
    public record Credential(
            String name, boolean readOnly, String digest, MonotonicTime created, MonotonicTime expires) {}

    /** {@code usedBy} is the key that has joined with it, and empty until then. */
    public record JoinToken(
            String digest, @Nullable String node, Map<String, String> labels, MonotonicTime expires, String usedBy) {}

    /** A machine that has asked to join without a token. */
    public record Applicant(String name, String key, String address, MonotonicTime expires, boolean approved) {}

    /** {@code key} is sealed like a secret. */
    public record Signer(String certificate, String key) {}

    /**
     * The fleet's authority.
     *
     * @param next the one that takes its place {@code from} then on, and that certifies nodes already
     * @param former the fingerprints of those before it, by which a server that was down is known to belong
     */
    public record Authorities(Signer current, @Nullable Signer next, MonotonicTime from, List<String> former) {}
}
