package dev.reeve.server.fleet.ledger;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.api.wire.LinkMessage;
import dev.reeve.core.lifecycle.MonotonicTime;
import java.net.InetAddress;

/**
 * A node's latest connection.
 *
 * @param link tells it from the node's earlier ones, whose reports no longer count
 * @param server the id of the process that has it
 * @param via where the other servers reach that one
 * @param seenAt the address that it came from
 * @param since when {@code presence} began
 */
public record NodeConnection(
        String link,
        String server,
        String via,
        String seenAt,
        LinkMessage.Facts facts,
        Presence presence,
        MonotonicTime since) {
    public enum Presence {
        HEARD,
        SILENT,
        LOST
    }

    public NodeConnection with(Presence changed, MonotonicTime now) {
        return new NodeConnection(link, server, via, seenAt, facts, changed, now);
    }

    public NodeConnection with(LinkMessage.Facts changed) {
        return new NodeConnection(link, server, via, seenAt, changed, presence, since);
    }

    /** Where its peers are to reach it. */
    public String address() {
        return requireNonNullElse(
                facts.address(), InetAddress.ofLiteral(seenAt).isLoopbackAddress() ? facts.ownAddress() : seenAt);
    }
}
