package dev.reeve.network;

import dev.reeve.linux.Self;
import java.util.List;
import java.util.OptionalInt;

/**
 * Joins a guest to its networks, inside the run's own namespace. Each of that one's links has no address, and a tap
 * beside it. Frames cross between the two only by these rules, which pass none that has another's address.
 */
public record Taps(Wiring wiring) {
    public static String of(Wiring.Link link) {
        return link.device().replace("eth", "tap");
    }

    /** A batch for {@code ip}. {@code user} is the one who may open the taps without being root. */
    public String batch(OptionalInt user) {
        StringBuilder batch = new StringBuilder(wiring.naming());
        for (Wiring.Link link : wiring.links()) {
            batch.append("tuntap add dev " + of(link) + " mode tap"
                    + (user.isPresent() ? " user " + user.getAsInt() : "") + "\n");
            for (String device : List.of(link.device(), of(link))) {
                batch.append("link set " + device + (Self.hasIpv6() ? " addrgenmode none" : "") + " mtu " + link.mtu()
                        + "\n");
                batch.append("link set " + device + " up\n");
            }
        }
        return batch.toString();
    }

    /** For {@code nft}. */
    public String rules() {
        StringBuilder rules = new StringBuilder("table netdev guest {\n");
        for (Wiring.Link link : wiring.links()) {
            String own = "ether saddr " + link.mac();
            String filter = "filter_" + of(link);
            rules.append(Ruleset.chain(filter, "", link.filter()));
            rules.append(chain(
                            of(link),
                            List.of(
                                    "jump " + filter,
                                    own + " ether type ip ip saddr " + link.address() + " fwd to " + link.device(),
                                    own + " ether type arp arp saddr ip " + link.address() + " arp saddr ether "
                                            + link.mac() + " fwd to " + link.device())))
                    .append(chain(link.device(), List.of("fwd to " + of(link))));
        }
        return rules + "}\n";
    }

    private static String chain(String device, List<String> rules) {
        return "chain from_" + device + " {\ntype filter hook ingress device " + device + " priority 0; policy drop;\n"
                + String.join("\n", rules) + "\n}\n";
    }
}
