package dev.reeve.host.network;

import static java.util.stream.Collectors.joining;

import dev.reeve.base.value.Port;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;

/** The part of the {@link NetworkRuleset} that leads published ports to the members that may have their connections. */
record PublishedPorts(NetworkLayout layout, UnreadyMembers unready, boolean rootless) {
    private record Target(NetworkMember member, NetworkMember.Forward forward, String address) {}

    /** Replicas that publish one port take its connections in turn. */
    List<String> rules() {
        Map<String, List<Target>> byMatch = new TreeMap<>();
        targets()
                .forEach(target -> byMatch.computeIfAbsent(match(target.forward()), _ -> new ArrayList<>())
                        .add(target));
        List<String> rules = new ArrayList<>();
        byMatch.forEach((match, all) -> {
            List<Target> closed = all.stream().filter(this::isClosed).toList();
            List<Target> open = all.stream().filter(target -> !isClosed(target)).toList();
            List<Target> ready = open.stream()
                    .filter(target -> !unready.contains(target.member()))
                    .toList();
            closed.forEach(target -> rules.add(toItself(target, match)));
            rules.addAll(open.isEmpty() ? whileClosed(match, closed) : inTurn(match, ready.isEmpty() ? open : ready));
        });
        return rules;
    }

    /**
     * For a plain user. What a member sends to the real host comes back from slirp4netns without its sender's address,
     * so a member's way to its own closed port is taken before that.
     */
    List<String> rulesBeforeUplink(List<String> hostAddresses) {
        return targets().stream()
                .filter(target -> isClosed(target) && !hostAddresses.isEmpty())
                .map(target -> toItself(
                        target, "ip daddr { " + String.join(", ", hostAddresses) + " } " + ports(target.forward())))
                .toList();
    }

    private List<Target> targets() {
        return layout.running().stream()
                .flatMap(member -> layout.fromOutside(member).stream()
                        .flatMap(lease -> member.forwards().stream()
                                .map(forward -> new Target(member, forward, lease.address()))))
                .toList();
    }

    private boolean isClosed(Target target) {
        return unready.neverHealthy().contains(target.member().name());
    }

    /** Its health check may go through the port, and must not be answered by another replica. */
    private static String toItself(Target target, String match) {
        return "ip saddr " + target.address() + " " + match + " dnat to " + destination(target);
    }

    /** No replica has been healthy yet, so the port serves only what they may need to become so. */
    private List<String> whileClosed(String match, List<Target> closed) {
        Target first = closed.getFirst();
        String peers = layout.running().stream()
                .filter(member -> member.project().equals(first.member().project()))
                .filter(member -> unready.neverHealthy().contains(member.name()))
                .flatMap(member -> layout.fromOutside(member).stream())
                .map(NetworkMember.Lease::address)
                .collect(joining(", "));
        List<String> rules = new ArrayList<>(inTurn("ip saddr { " + peers + " } " + match, closed));
        if (first.forward().published().equals(new Port.Range(RunResolver.DNS_PORT, RunResolver.DNS_PORT))) {
            // It may be the host's name server, which its own resolver asks.
            rules.addAll(inTurn("meta skuid " + RunResolver.NOBODY + " " + match, closed));
        }
        if (first.forward().declared().protocol() == Port.Protocol.UDP) {
            rules.add(match + " drop"); // or the kernel would remember the flow, and never forward it
        }
        return rules;
    }

    private static List<String> inTurn(String match, List<Target> targets) {
        List<String> rules = new ArrayList<>();
        for (int i = 0; i < targets.size(); i++) {
            String turn = i == targets.size() - 1 ? "" : " numgen inc mod " + (targets.size() - i) + " == 0";
            rules.add(match + turn + " dnat to " + destination(targets.get(i)));
        }
        return rules;
    }

    /** For a plain user, slirp4netns has honoured the address already, and only the port is left to tell by. */
    private String match(NetworkMember.Forward forward) {
        String address = forward.address() == null
                ? ""
                : "ip daddr " + (rootless ? RootlessNetwork.OWN_ADDRESS : forward.address()) + " ";
        return address + ports(forward);
    }

    private static String ports(NetworkMember.Forward forward) {
        return forward.protocol() + " dport " + forward.published();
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
        return target.address() + " : " + target.forward().protocol() + " dport map { "
                + IntStream.rangeClosed(0, inner.last() - inner.first())
                        .mapToObj(i -> (outer.first() + i) + " : " + (inner.first() + i))
                        .collect(joining(", "))
                + " }";
    }
}
