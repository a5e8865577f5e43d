package dev.reeve.host.network;

import static dev.reeve.host.network.NetworkRuleset.portMatch;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;

import dev.reeve.base.value.Port;
import dev.reeve.base.value.Values;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;

/** The part of the {@link NetworkRuleset} that redirects published ports to the members that may get connections. */
record PublishedPorts(NetworkLayout layout, UnreadyMembers unready, boolean rootless) {
    private record Target(NetworkMember member, NetworkMember.Forward forward, String address) {}

    /** Returns the DNAT rules. Replicas that publish the same port get its connections in turn. */
    List<String> rules() {
        Map<String, List<Target>> byMatch =
                targets().stream().collect(groupingBy(target -> match(target.forward()), TreeMap::new, toList()));
        List<String> rules = new ArrayList<>();
        byMatch.forEach((match, all) -> {
            List<Target> closed = all.stream().filter(this::isClosed).toList();
            List<Target> open = all.stream().filter(target -> !isClosed(target)).toList();
            List<Target> ready = open.stream()
                    .filter(target -> !unready.contains(target.member()))
                    .toList();
            closed.forEach(target -> rules.add(hairpinRule(target, match)));
            rules.addAll(
                    open.isEmpty() ? whileClosed(match, closed) : roundRobin(match, ready.isEmpty() ? open : ready));
        });
        return rules;
    }

    /**
     * Returns the rules by which a rootless agent's member reaches its own closed port. They must match before the
     * packet goes to slirp4netns, which would send it back without the sender's address.
     */
    List<String> rootlessHairpinRules(List<String> hostAddresses) {
        String toHost = "ip daddr { " + String.join(", ", hostAddresses) + " } ";
        return targets().stream()
                .filter(target -> isClosed(target) && !hostAddresses.isEmpty())
                .map(target ->
                        hairpinRule(target, toHost + portMatch(target.forward().port())))
                .toList();
    }

    private List<Target> targets() {
        return layout.running().stream()
                .flatMap(member -> layout.inboundLease(member).stream()
                        .flatMap(lease -> member.forwards().stream()
                                .map(forward -> new Target(member, forward, lease.address()))))
                .toList();
    }

    private boolean isClosed(Target target) {
        return unready.neverHealthy().contains(target.member().name());
    }

    /** A member's health check may use the published port, and another replica must not answer it. */
    private static String hairpinRule(Target target, String match) {
        return "ip saddr " + target.address() + " " + match + " dnat to " + destination(target);
    }

    /** Until a replica is healthy, the port accepts only the traffic that replicas may need to become healthy. */
    private List<String> whileClosed(String match, List<Target> closed) {
        Target first = closed.getFirst();
        String peers = layout.running().stream()
                .filter(member -> member.project().equals(first.member().project()))
                .filter(member -> unready.neverHealthy().contains(member.name()))
                .flatMap(member -> layout.inboundLease(member).stream())
                .map(NetworkMember.Lease::address)
                .collect(joining(", "));
        List<String> rules = new ArrayList<>(roundRobin("ip saddr { " + peers + " } " + match, closed));
        if (first.forward().published().equals(new Port.Range(RunResolver.DNS_PORT, RunResolver.DNS_PORT))) {
            // The service may be the host's name server, which its own resolver queries.
            rules.addAll(roundRobin("meta skuid " + RunResolver.NOBODY + " " + match, closed));
        }
        if (first.forward().declared().protocol() == Port.Protocol.UDP) {
            rules.add(match + " drop"); // or conntrack would remember the flow, and never forward it
        }
        return rules;
    }

    private static List<String> roundRobin(String match, List<Target> targets) {
        List<String> rules = new ArrayList<>();
        for (int i = 0; i < targets.size(); i++) {
            String turn = i == targets.size() - 1 ? "" : " numgen inc mod " + (targets.size() - i) + " == 0";
            rules.add(match + turn + " dnat to " + destination(targets.get(i)));
        }
        return rules;
    }

    /** For a rootless agent, slirp4netns has already matched the address, so only the port distinguishes forwards. */
    private String match(NetworkMember.Forward forward) {
        String address = forward.address() == null
                ? ""
                : "ip daddr " + (rootless ? SlirpAddresses.NAMESPACE : forward.address()) + " ";
        return address + portMatch(forward.port());
    }

    private static String destination(Target target) {
        Port.Range outer = target.forward().published();
        Port.Range inner = target.forward().declared().target();
        if (outer.equals(inner)) {
            return target.address();
        }
        if (inner.first() == inner.last()) {
            return target.address() + ":" + inner.first();
        }
        String protocol = Values.name(target.forward().declared().protocol());
        return IntStream.rangeClosed(0, inner.last() - inner.first())
                .mapToObj(i -> (outer.first() + i) + " : " + (inner.first() + i))
                .collect(joining(", ", target.address() + " : " + protocol + " dport map { ", " }"));
    }
}
