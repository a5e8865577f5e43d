package dev.reeve.host.network;

import static java.util.stream.Collectors.toSet;

import dev.reeve.base.value.Port;
import dev.reeve.host.nftables.NetworkNamespace;
import java.io.IOException;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Deletes the conntrack entries of a published UDP port when the runs behind it change. Otherwise the datagrams of a
 * sender that never pauses would keep going to their first destination. Not thread-safe.
 */
final class UdpFlows {
    private record Target(int port, String run) {}

    private Set<Target> known = Set.of();

    /** Keeps the flows to the runs that an earlier agent published. */
    void recover(NetworkLayout stored) {
        known = targetsOf(stored);
    }

    void update(NetworkNamespace namespace, NetworkLayout layout) throws IOException, InterruptedException {
        Set<Target> before = known;
        Set<Target> now = targetsOf(layout);
        known = now;
        List<Integer> changed = Stream.concat(before.stream(), now.stream())
                .filter(target -> before.contains(target) != now.contains(target))
                .map(Target::port)
                .distinct()
                .toList();
        if (namespace.hasTool("conntrack")) {
            for (int port : changed) {
                // conntrack exits with 1 if there was nothing to delete.
                namespace.tryTool("conntrack", "--delete", "--proto", "udp", "--orig-port-dst", Integer.toString(port));
            }
        }
    }

    private static Set<Target> targetsOf(NetworkLayout layout) {
        return layout.running().stream()
                .flatMap(member -> member.forwards().stream()
                        .filter(forward -> forward.declared().protocol() == Port.Protocol.UDP)
                        .map(NetworkMember.Forward::published)
                        .filter(range -> range.first() == range.last())
                        .map(range -> new Target(range.first(), member.run())))
                .collect(toSet());
    }
}
