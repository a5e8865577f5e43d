package dev.reeve.agent.routing;

import java.util.HexFormat;
import java.util.stream.IntStream;

/**
 * The names and numbers that mark things on the host as this agent's.
 *
 * @param tag six hexadecimal digits that no other agent of the machine has
 */
public record RoutingNames(String tag) {
    static final int MAX_SLOTS = 250;
    /** Both are above the range that the kernel hands out. */
    static final int NAMES_PORT = 61_053;

    static final int REDSOCKS_PORT = 61_080;

    private static final int FIRST_NUMBER = 0x5200_0000;
    private static final int FIRST_PRIORITY = 1000;
    private static final int PRIORITIES = 8;

    String table() {
        return "reeve-routes-" + tag;
    }

    /** Begins the name of each gateway's interface. */
    String tunnels() {
        return "rvg" + tag + "t";
    }

    public String tunnel(GatewayAllocation allocation) {
        return tunnels() + allocation.index();
    }

    public String vlan(GatewayAllocation allocation) {
        return vlans() + allocation.index();
    }

    /** Begins the name of each gateway's VLAN. */
    String vlans() {
        return "rvg" + tag + "v";
    }

    boolean owns(String link) {
        return link.startsWith("rvg" + tag);
    }

    /** From the range that is set aside for benchmarks, which is on no real network. */
    public String address(GatewayAllocation allocation) {
        return addressPrefix() + allocation.index();
    }

    /** The subnet of all gateways' addresses. */
    String addresses() {
        return addressPrefix() + "0/24";
    }

    private String addressPrefix() {
        return "198.19." + (hash() & 0xff) + ".";
    }

    /** The number of the routing table that leads nowhere. Gateways' numbers differ from it only in their last byte. */
    int blocked() {
        return FIRST_NUMBER | (hash() & 0xffff) << Byte.SIZE;
    }

    /** A gateway's mark and the number of its routing table. */
    public int number(GatewayAllocation allocation) {
        return blocked() + allocation.index();
    }

    /** In which a gateway's connections are tracked. */
    int zone(GatewayAllocation allocation) {
        return number(allocation) & 0xffff;
    }

    boolean ownsTable(String table) {
        return table.matches("\\d{1,10}") && Long.parseLong(table) >> Byte.SIZE == blocked() >> Byte.SIZE;
    }

    /** Of the routing rules, which come before those that VPNs usually add. {@code step} is below 8. */
    int priority(int step) {
        return FIRST_PRIORITY + hash() % 499 * PRIORITIES + step;
    }

    /** That its routing rules carry, from a range that no routing daemon uses. */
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
