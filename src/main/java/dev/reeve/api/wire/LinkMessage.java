package dev.reeve.api.wire;

import com.fasterxml.jackson.annotation.JsonTypeInfo;
import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.reeve.api.Event;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.core.lifecycle.MonotonicTime;
import dev.reeve.core.placement.NodeOffer;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What a node and its server say over their {@link NodeLink}. */
@JsonTypeInfo(use = JsonTypeInfo.Id.NAME, property = "kind")
public sealed interface LinkMessage {
    int PROTOCOL = 1;

    /** A place in the fleet's log. The epoch is another after a restore, and then the number means nothing. */
    record Cursor(String epoch, long seq) {
        public static final Cursor NONE = new Cursor("", 0);
    }

    /**
     * What a node says of itself.
     *
     * @param address where its peers are to reach it; null for where the server sees it
     * @param ownAddress for when the server sees it on the loopback address
     * @param key its WireGuard key; empty if it has no interface of Reeve's
     * @param nextKey one that it takes into use as soon as the server has registered it; or empty
     * @param unreachable its peers that do not answer over the overlay
     */
    record Facts(
            String version,
            NodeOffer offer,
            @Nullable String address,
            String ownAddress,
            int port,
            String key,
            String nextKey,
            List<String> unreachable) {}

    /** A node's first. */
    @JsonTypeName("Hello")
    record Hello(int protocol, Cursor cursor, Facts facts) implements LinkMessage {}

    /** A server's first. {@code eventCursor} is that of the last of the node's events that the fleet has. */
    @JsonTypeName("Welcome")
    record Welcome(Duration heartbeat, long eventCursor) implements LinkMessage {}

    /** From either end, so that the other hears something in every heartbeat. */
    @JsonTypeName("Beat")
    record Beat() implements LinkMessage {}

    @JsonTypeName("Changed")
    record Changed(Facts facts) implements LinkMessage {}

    /** {@code now} is the node's clock, by which the sightings go. */
    @JsonTypeName("Reports")
    record Reports(MonotonicTime now, List<AllocationStatus> standings, List<Event> events, long eventCursor)
            implements LinkMessage {}

    /** From a node whose assignments do not add up to the digest. */
    @JsonTypeName("Resync")
    record Resync() implements LinkMessage {}

    /** The server asks for a new key, the node offers one, and the server certifies it. */
    @JsonTypeName("Renew")
    record Renew() implements LinkMessage {}

    @JsonTypeName("Offered")
    record Offered(String key) implements LinkMessage {}

    @JsonTypeName("Certified")
    record Certified(String certificate) implements LinkMessage {}

    /**
     * What has changed for a node, up to a cursor.
     *
     * @param whole whether the node is to drop every assignment that is not here
     * @param terms null if they are as last sent over this link
     * @param digest of all the assignments that the node then has
     */
    @JsonTypeName("Delivery")
    record Delivery(
            Cursor cursor,
            boolean whole,
            @Nullable NodeConfig terms,
            List<Assignment> assignments,
            List<InstanceId> withdrawn,
            List<Secret> secrets,
            List<PeerList> rosters,
            long digest)
            implements LinkMessage {}

    /** {@code stamp} tells it from another of that version, which a restored server may make. */
    record Secret(String name, long version, long stamp, String base64) {
        @Override
        public String toString() {
            return name;
        }
    }
}
