package dev.reeve.agent.routing;

import java.util.HexFormat;
import java.util.stream.IntStream;

/** The names and numbers of an agent's routing objects. {@code tag} is six hexadecimal digits unique to the agent. */
record RoutingNames(String tag) {
    static final int MAX_GATEWAYS = 250;
    /** Both ports are above Linux's range of ephemeral ports. */
    static final int DNS_RELAY_PORT = 61_053;

    static final int REDSOCKS_PORT = 61_080;

    private static final int FIRST_MARK = 0x5200_0000;
    private static final int FIRST_PRIORITY = 1000;
    private static final int PRIORITIES = 8;

    static RoutingNames of(String agent) {
        return new RoutingNames(agent.substring(agent.length() - 6));
    }

    String table() {
        return "reeve-routes-" + tag;
    }

    /** Returns the prefix of the gateways' tunnel interfaces. */
    String tunnels() {
        return "rvg" + tag + "t";
    }

    String tunnel(GatewayAllocation allocation) {
        return tunnels() + allocation.index();
    }

    String vlan(GatewayAllocation allocation) {
        return vlans() + allocation.index();
    }

    /** Returns the prefix of the gateways' VLAN interfaces. */
    String vlans() {
        return "rvg" + tag + "v";
    }

    boolean owns(String link) {
        return link.startsWith("rvg" + tag);
    }

    /** Returns a gateway's address. It is in the range reserved for benchmarks, which no real network uses. */
    String address(GatewayAllocation allocation) {
        return addressPrefix() + allocation.index();
    }

    /** Returns the subnet of all gateways' addresses. */
    String addresses() {
        return addressPrefix() + "0/24";
    }

    private String addressPrefix() {
        return "198.19." + (hash() & 0xff) + ".";
    }

    /** Returns the number of the routing table that blocks. Gateways' numbers differ from it only in the last byte. */
    int blockingTable() {
        return FIRST_MARK | (hash() & 0xffff) << Byte.SIZE;
    }

    /** Returns a gateway's packet mark, which is also the number of its routing table. */
    int mark(GatewayAllocation allocation) {
        return blockingTable() + allocation.index();
    }

    /** Returns the conntrack zone of a gateway's connections. */
    int zone(GatewayAllocation allocation) {
        return mark(allocation) & 0xffff;
    }

    boolean ownsTable(String table) {
        return table.matches("\\d{1,10}") && Long.parseLong(table) >> Byte.SIZE == blockingTable() >> Byte.SIZE;
    }

    /** Returns a routing rule's priority, which precedes those that VPNs usually use. {@code step} is below 8. */
    int priority(int step) {
        return FIRST_PRIORITY + hash() % 499 * PRIORITIES + step;
    }

    /** Returns the protocol number of this agent's routing rules, from a range that no routing daemon uses. */
    int protocol() {
        return 200 + hash() % 53;
    }

    boolean ownsRule(String rule) {
        return rule.endsWith(" proto " + protocol())
                && IntStream.range(0, PRIORITIES).anyMatch(step -> rule.startsWith(priority(step) + ":"));
    }

    private int hash() {
        return HexFormat.fromHexDigits(tag);
    }
}
