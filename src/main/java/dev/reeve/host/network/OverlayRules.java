package dev.reeve.host.network;

import static dev.reeve.host.nftables.NftTableBuilder.quoted;
import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.List;
import java.util.function.BiFunction;

/** The part of the {@link NetworkRuleset} that lets a network's members, and nothing else, communicate across nodes. */
record OverlayRules(NetworkLayout layout, String prefix) {
    /** Returns the forward rules. WireGuard has already checked that a packet's source is in its sender's subnet. */
    List<String> forwardRules() {
        return ifLive((overlay, link) -> {
            List<String> rules = new ArrayList<>();
            String inward = "iifname " + link + " ip saddr " + overlay.pool();
            String outward = "oifname " + link + " ip daddr " + overlay.pool();
            rules.add(outward + " tcp flags syn tcp option maxseg size set rt mtu");
            rules.add(inward + " ip protocol icmp ct state related accept");
            for (BridgeNetwork network : layout.liveBridges()) {
                String bridge = quoted(network.bridge(prefix));
                String members = overlay.remoteMembersIn(network.name()).stream()
                        .map(Overlay.RemoteMember::address)
                        .distinct()
                        .collect(joining(", "));
                if (network.project() != null && !members.isEmpty()) {
                    rules.add("iifname " + link + " oifname " + bridge + " ip saddr { " + members + " } accept");
                    rules.add("iifname " + bridge + " oifname " + link + " ip daddr { " + members + " } accept");
                }
                if (network.project() != null) {
                    // Without a route to the peer, the packet would leave unencrypted through the uplink.
                    rules.add("iifname " + bridge + " oifname != " + bridge + " ip daddr " + overlay.pool()
                            + " ct status & dnat == 0 drop");
                }
            }
            rules.addAll(List.of(inward + " drop", outward + " drop"));
            return rules;
        });
    }

    List<String> inputRules() {
        return ifLive((overlay, link) -> List.of(
                "iifname " + link + " ip saddr " + overlay.pool() + " ip protocol icmp accept",
                "iifname " + link + " ip saddr " + overlay.pool() + " drop"));
    }

    /** Exempts the overlay from masquerading, so that members see each other's addresses. */
    List<String> postroutingRules() {
        return ifLive((overlay, link) -> List.of("oifname " + link + " ip daddr " + overlay.pool() + " accept"));
    }

    private List<String> ifLive(BiFunction<Overlay, String, List<String>> rules) {
        return layout.liveOverlay()
                .map(overlay -> rules.apply(overlay, quoted(overlay.link(prefix))))
                .orElse(List.of());
    }
}
