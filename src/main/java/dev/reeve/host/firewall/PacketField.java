package dev.reeve.host.firewall;

/** What a rule can test of a packet. */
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
    /** Of its connection, in lower case: {@code new}, {@code established}, {@code dnat} and so on. */
    STATE,
    DESTINATION_TYPE,
    /** Anything that Reeve cannot work out. */
    OTHER
}
