package dev.reeve.host.network;

import static java.util.stream.Collectors.joining;

import dev.reeve.host.nftables.NftTableBuilder;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;

/**
 * The chain that drops all traffic but Reeve's from the interfaces on which Reeve enabled forwarding. It accepts the
 * traffic of every agent on the host, because each agent filters that in its own chains.
 *
 * @param coversNewLinks true if it covers every interface except {@code links}, false if it covers only those
 */
record ForwardingGuard(boolean coversNewLinks, List<String> links) {
    static final String CHAIN = "only_own_traffic";

    private static final Pattern QUOTABLE = Pattern.compile("[\\w.@+=,%-]+");
    private static final Pattern REEVE_LINK = Pattern.compile("rv[0-9a-f]{6}(b\\d+|v\\w+|w)");

    ForwardingGuard {
        // Reeve's links change with each start, and their agent's other chains guard them.
        links = links.stream()
                .filter(link -> QUOTABLE.matcher(link).matches()
                        && !REEVE_LINK.matcher(link).matches())
                .sorted()
                .toList();
    }

    /** Returns true if forwarding may be enabled on the link. */
    boolean covers(String link) {
        return REEVE_LINK.matcher(link).matches() || links.contains(link) != coversNewLinks;
    }

    String text() {
        if (links.isEmpty() && !coversNewLinks) {
            // The empty chain still shows other agents that forwarding is in use.
            return NftTableBuilder.chainText(CHAIN, "", List.of());
        }
        List<String> rules = new ArrayList<>();
        for (String side : List.of("iif", "oif")) {
            rules.add(side + "name \"rv*\" meta " + side + "kind \"bridge\" accept");
            rules.add(side + "name \"rvg*\" meta " + side + "kind \"tun\" accept"); // a route's gateway
        }
        if (!links.isEmpty()) {
            rules.add("iifname " + (coversNewLinks ? "" : "!= ")
                    + links.stream().map(NftTableBuilder::quoted).collect(joining(", ", "{ ", " }")) + " accept");
        }
        // With br_netfilter, frames that stay on one of the host's bridges also pass this hook. nftables can compare a
        // packet's two interfaces only through a set.
        rules.add("meta iifkind \"bridge\" update @same_bridge { iifname . iifname }");
        rules.add("iifname . oifname @same_bridge accept");
        rules.add("counter drop");
        return "  set same_bridge { type ifname . ifname; size 4096; flags dynamic, timeout; timeout 1h; }\n"
                + NftTableBuilder.chainText(CHAIN, "filter hook forward priority -5", rules);
    }
}
