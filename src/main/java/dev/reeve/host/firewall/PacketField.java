package dev.reeve.host.firewall;

/** A property of a packet that a rule can test. */
enum PacketField {
    FAMILY,
    IN_LINK,
    OUT_LINK,
    SOURCE,
    DESTINATION,
    PROTOCOL,
    PORT,
    /** The destination port before NAT. */
    ORIGINAL_PORT,
    /** The connection's state in lower case, such as {@code new}, {@code established} or {@code dnat}. */
    STATE,
    DESTINATION_TYPE,
    /** Any test that Reeve cannot evaluate. */
    OTHER
}
