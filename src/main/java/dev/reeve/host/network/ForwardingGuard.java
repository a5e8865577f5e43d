package dev.reeve.host.network;

import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;

/**
 * The chain that drops all but Reeve's own traffic from the interfaces on which Reeve turned forwarding on. It passes
 * that of every agent on the host, whose own chains decide the rest.
 *
 * @param coversNewLinks true if it covers every interface except {@code links}, and false if it covers only those
 */
record ForwardingGuard(boolean coversNewLinks, List<String> links) {
    static final String CHAIN = "only_own_traffic";

    private static final Pattern QUOTABLE = Pattern.compile("[\\w.@+=,%-]+");
    private static final Pattern REEVE_LINK = Pattern.compile("rv[0-9a-f]{6}(b\\d+|v\\w+|w)");

    ForwardingGuard {
        // Reeve's links come and go with each start, and are guarded by their agent's other chains.
        links = links.stream()
                .filter(link -> QUOTABLE.matcher(link).matches()
                        && !REEVE_LINK.matcher(link).matches())
                .sorted()
                .toList();
    }

    /** Whether forwarding may be turned on there. */
    boolean covers(String link) {
        return REEVE_LINK.matcher(link).matches() || links.contains(link) != coversNewLinks;
    }

    String text() {
        if (links.isEmpty() && !coversNewLinks) {
            return NetworkRuleset.chain(
                    CHAIN, "", List.of()); // which still tells other agents that forwarding is in use
        }
        List<String> rules = new ArrayList<>();
        for (String side : List.of("iif", "oif")) {
            rules.add(side + "name \"rv*\" meta " + side + "kind \"bridge\" accept");
            rules.add(side + "name \"rvg*\" meta " + side + "kind \"tun\" accept"); // a route's gateway
        }
        if (!links.isEmpty()) {
            rules.add("iifname " + (coversNewLinks ? "" : "!= ")
                    + links.stream().map(link -> "\"" + link + "\"").collect(joining(", ", "{ ", " }")) + " accept");
        }
        // With br_netfilter, frames that stay on one of the host's own bridges pass this hook too. Only a set can
        // compare a packet's two interfaces.
        rules.add("meta iifkind \"bridge\" update @same_bridge { iifname . iifname }");
        rules.add("iifname . oifname @same_bridge accept");
        rules.add("counter drop");
        return "  set same_bridge { type ifname . ifname; size 4096; flags dynamic, timeout; timeout 1h; }\n"
                + NetworkRuleset.chain(CHAIN, "filter hook forward priority -5", rules);
    }
}
