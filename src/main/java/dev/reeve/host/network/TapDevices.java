package dev.reeve.host.network;

import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.host.nftables.NftTableBuilder;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalInt;

/**
 * Connects a guest to its networks, inside the run's namespace. Each link there has a tap and no address. Only these
 * rules move frames between the two, and they drop spoofed source addresses. The first tap also reaches the resolver.
 */
public record TapDevices(NetworkAttachment attachment) {
    public static String of(NetworkAttachment.Link link) {
        return link.device().replace("eth", "tap");
    }

    /** Returns a batch for {@code ip}. {@code user} may open the taps without being root. */
    public String batch(OptionalInt user) {
        String owner = user.isPresent() ? " user " + user.getAsInt() : "";
        String noIpv6 = CurrentProcess.hasIpv6() ? " addrgenmode none" : "";
        StringBuilder batch = new StringBuilder(attachment.linkSetup());
        for (NetworkAttachment.Link link : attachment.links()) {
            batch.append("tuntap add dev " + of(link) + " mode tap" + owner + "\n");
            for (String device : List.of(link.device(), of(link))) {
                batch.append("link set " + device + noIpv6 + " mtu " + link.mtu() + "\n");
                batch.append("link set " + device + " up\n");
            }
        }
        NetworkAttachment.Link first = attachment.links().getFirst();
        batch.append("route add " + first.address() + " dev " + of(first) + "\n");
        batch.append("neighbour add " + first.address() + " lladdr " + first.mac() + " dev " + of(first) + "\n");
        return batch.toString();
    }

    /** Returns a script for {@code nft}. */
    public String rules() {
        StringBuilder rules = new StringBuilder("table netdev guest {\n");
        for (NetworkAttachment.Link link : attachment.links()) {
            rules.append(NftTableBuilder.chainText(filterOf(link), "", link.filter()));
            rules.append(chain(of(link), fromGuest(link))).append(chain(link.device(), toGuest(link)));
        }
        return rules + "}\n";
    }

    private static String filterOf(NetworkAttachment.Link link) {
        return "filter_" + of(link);
    }

    private List<String> fromGuest(NetworkAttachment.Link link) {
        String own = "ether saddr " + link.mac();
        String packet = own + " ether type ip ip saddr " + link.address();
        String arp = own + " ether type arp arp saddr ip " + link.address() + " arp saddr ether " + link.mac();
        List<String> rules = new ArrayList<>();
        if (link.equals(attachment.links().getFirst())) {
            rules.add(packet + " ip daddr " + RunResolver.ADDRESS + " meta l4proto { tcp, udp } th dport 53 accept");
            rules.add(arp + " arp daddr ip " + RunResolver.ADDRESS + " accept");
        }
        rules.addAll(List.of(
                "jump " + filterOf(link), packet + " fwd to " + link.device(), arp + " fwd to " + link.device()));
        return rules;
    }

    /**
     * The guest accepts loopback addresses on its link, to reach its resolver. So no neighbour may send them, even
     * inside VLAN tags.
     */
    private static List<String> toGuest(NetworkAttachment.Link link) {
        return List.of(
                "meta protocol { 0x8100, 0x88a8 } drop",
                "ip saddr 127.0.0.0/8 drop",
                "ip daddr 127.0.0.0/8 drop",
                "arp saddr ip 127.0.0.0/8 drop",
                "fwd to " + of(link));
    }

    private static String chain(String device, List<String> rules) {
        return "chain from_" + device + " {\ntype filter hook ingress device " + device + " priority 0; policy drop;\n"
                + String.join("\n", rules) + "\n}\n";
    }
}
