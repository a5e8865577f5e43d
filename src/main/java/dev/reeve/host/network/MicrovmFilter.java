package dev.reeve.host.network;

import static dev.reeve.host.network.NetworkRuleset.portMatch;
import static dev.reeve.host.nftables.NftTableBuilder.chainText;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.reeve.base.value.Port;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.spec.AllowedDestination;
import dev.reeve.manifest.spec.Subnet;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * The chains that block microVMs from link-local addresses and the host's services. They match on the source address,
 * which the tap's rules have checked. They run before any DNAT, so they also cover ports that others publish.
 *
 * @param hostAddresses for a rootless agent, the host's addresses, which slirp4netns would connect to; otherwise empty
 */
record MicrovmFilter(NetworkLayout layout, List<String> hostAddresses) {
    private static final String LINK_LOCAL = "169.254.0.0/16";

    static boolean isNeededBy(NetworkLayout layout) {
        return layout.running().stream().anyMatch(member -> member.allowed() != null);
    }

    /** Returns the chains, or an empty string if no microVM is running. */
    String chains() {
        StringBuilder chains = new StringBuilder();
        Map<String, String> chainByAddress = new TreeMap<>();
        List<NetworkMember> microvms = layout.running().stream()
                .filter(member -> member.allowed() != null && !member.leases().isEmpty())
                .toList();
        for (int i = 0; i < microvms.size(); i++) {
            String chain = "microvm_" + i;
            chains.append(chainText(chain, "", rulesOf(microvms.get(i))));
            microvms.get(i).leases().forEach(lease -> chainByAddress.put(lease.address(), chain));
        }
        if (chainByAddress.isEmpty()) {
            return "";
        }
        String dispatch = chainByAddress.entrySet().stream()
                .map(entry -> entry.getKey() + " : jump " + entry.getValue())
                .collect(joining(", ", "ip saddr vmap { ", " }"));
        // With br_netfilter, a broadcast to other members also passes prerouting, so this rule is in the input hook.
        String broadcasts = "ip saddr { " + String.join(", ", chainByAddress.keySet())
                + " } fib daddr type { broadcast, multicast } drop";
        List<String> arriving = List.of("ct direction reply accept", "ct state related accept", dispatch);
        return chains
                + chainText("microvms", "filter hook prerouting priority -190", arriving)
                + chainText("microvm_broadcasts", "filter hook input priority -5", List.of(broadcasts));
    }

    private List<String> rulesOf(NetworkMember microvm) {
        List<String> permitted = new ArrayList<>(viaGateway(microvm));
        declaredPorts(microvm.project()).forEach(port -> permitted.addAll(matches(port)));
        for (AllowedDestination allowed : requireNonNull(microvm.allowed())) {
            (allowed.addresses() == null ? host() : List.of("ip daddr " + allowed.addresses()))
                    .forEach(addresses -> permitted.add(addresses + ports(allowed)));
        }
        List<String> rules = new ArrayList<>();
        permitted.stream().distinct().forEach(match -> rules.add(match + " accept"));
        host().forEach(match -> rules.add(match + " drop"));
        microvm.leases().stream()
                .map(layout::network)
                .filter(network -> network.hasBridge() && network.subnet().overlaps(Subnet.parse(LINK_LOCAL)))
                .forEach(network -> rules.add("ip daddr " + network.subnet() + " accept"));
        rules.add("ip daddr " + LINK_LOCAL + " drop");
        return rules;
    }

    /** Matches pings of each gateway, and the packets that are redirected to the project's processes. */
    private List<String> viaGateway(NetworkMember microvm) {
        List<String> matches = new ArrayList<>();
        microvm.leases().stream()
                .filter(lease -> layout.network(lease).hasBridge())
                .forEach(lease -> matches.add(toGateway(lease) + " icmp type echo-request"));
        layout.hostLease(microvm)
                .ifPresent(lease -> layout.processPorts(microvm.project())
                        .filter(NetworkRuleset::isReachableByIpv4)
                        .forEach(port -> matches.add(toGateway(lease) + " " + portMatch(port))));
        return matches;
    }

    private String toGateway(NetworkMember.Lease lease) {
        return "ip saddr " + lease.address() + " ip daddr "
                + layout.network(lease).gateway();
    }

    private Stream<Port> declaredPorts(String project) {
        Stream<Port> published = layout.members().stream()
                .filter(member -> member.project().equals(project))
                .flatMap(member -> layout.publishedPorts(member).stream());
        return Stream.concat(layout.processPorts(project), published).filter(NetworkRuleset::isReachableByIpv4);
    }

    /** Matches the port only at its declared address, since another program may have it at other addresses. */
    private List<String> matches(Port port) {
        if (port.address().isLoopbackAddress()) {
            return List.of();
        }
        return (port.address().isAnyLocalAddress() ? host() : List.of("ip daddr " + port.hostIp()))
                .stream().map(addresses -> addresses + " " + portMatch(port)).toList();
    }

    private List<String> host() {
        String local = "fib daddr type local";
        return hostAddresses.isEmpty()
                ? List.of(local)
                : List.of(local, "ip daddr { " + String.join(", ", hostAddresses) + " }");
    }

    private static String ports(AllowedDestination allowed) {
        return allowed.ports() == null ? "" : " " + Values.name(allowed.protocol()) + " dport " + allowed.ports();
    }

    /** Returns the rules for the tap of a macvlan link, whose frames never pass through the host's table. */
    static List<String> forMacvlan(List<AllowedDestination> allowed) {
        Stream<String> byUser = allowed.stream()
                .filter(each -> each.addresses() != null)
                .map(each -> "ip daddr " + each.addresses() + ports(each));
        return Stream.concat(byUser.map(match -> match + " return"), Stream.of("ip daddr " + LINK_LOCAL + " drop"))
                .toList();
    }
}
