package dev.reeve.fleet.ledger;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.lifecycle.Moment;
import dev.reeve.wire.Message;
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
public record Contact(
        String link, String server, String via, String seenAt, Message.Facts facts, Presence presence, Moment since) {
    public enum Presence {
        HEARD,
        SILENT,
        LOST
    }

    public Contact with(Presence changed, Moment now) {
        return new Contact(link, server, via, seenAt, facts, changed, now);
    }

    public Contact with(Message.Facts changed) {
        return new Contact(link, server, via, seenAt, changed, presence, since);
    }

    /** Where its peers are to reach it. */
    public String address() {
        return requireNonNullElse(
                facts.address(), InetAddress.ofLiteral(seenAt).isLoopbackAddress() ? facts.ownAddress() : seenAt);
    }
}
