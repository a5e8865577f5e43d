package dev.reeve.host.network;

import static java.util.stream.Collectors.joining;

import dev.reeve.base.value.Values;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * The DNS records that one member sees. A name resolves to the member's own project if possible, and in the first of
 * the member's networks that has the name.
 */
final class NameTable {
    /** A name resolves to its replicas of the best rank. The best rank is first. */
    private enum Rank {
        READY,
        /** Running, but not ready. */
        UNREADY,
        ABSENT
    }

    /** {@code names} are in the order of {@link InstanceNames#of}. */
    private record Host(String address, List<String> names, Rank rank) {}

    /** If {@code service} is not empty, only that service's replicas get this answer. */
    private record Answer(String address, String service) {}

    private final Map<String, List<Answer>> answers = new TreeMap<>();
    private final Map<String, String> namesByAddress = new TreeMap<>();
    private final NetworkMember viewer;
    private final NetworkLayout layout;
    private final UnreadyMembers unready;

    NameTable(NetworkMember viewer, NetworkLayout layout, UnreadyMembers unready) {
        this.viewer = viewer;
        this.layout = layout;
        this.unready = unready;
        viewer.leases().forEach(lease -> add(lease.network(), true));
        layout.hostGateway(viewer).ifPresent(this::addHostServices);
        viewer.leases().forEach(lease -> add(lease.network(), false));
        viewer.links()
                .forEach((alias, service) -> answers.put(
                        Values.normalize(alias), answers.getOrDefault(Values.normalize(service), List.of())));
    }

    /** Formats the records for a shim's resolver. See docs/internals/formats.md. */
    String format() {
        StringBuilder text = new StringBuilder();
        answers.forEach((name, all) -> all.forEach(answer -> {
            String service = answer.service().isEmpty() ? "" : " " + answer.service();
            text.append(name + " A " + answer.address() + service + "\n");
        }));
        namesByAddress.forEach((address, name) -> {
            String reversed = String.join(".", List.of(address.split("\\.", -1)).reversed());
            text.append(reversed + ".in-addr.arpa PTR " + name + "\n");
        });
        return text.toString();
    }

    String formatAsHosts() {
        return answers.entrySet().stream()
                .flatMap(name -> name.getValue().stream()
                        .filter(answer -> answer.service().isEmpty())
                        .map(answer -> answer.address() + " " + name.getKey() + "\n"))
                .collect(joining());
    }

    private void addHostServices(String gateway) {
        layout.hostServices().stream()
                .filter(service -> service.project().equals(viewer.project()))
                .forEach(service -> answers.put(Values.normalize(service.name()), List.of(new Answer(gateway, ""))));
    }

    /** As in Docker, each name also resolves with the network's name appended, and a reverse lookup returns that. */
    private void add(String network, boolean ownProject) {
        String suffix = "." + Values.normalize(network);
        Map<String, List<Host>> found = new HashMap<>();
        for (Host host : hostsIn(network, ownProject)) {
            host.names().stream()
                    .flatMap(name -> name.endsWith(suffix) ? Stream.of(name) : Stream.of(name, name + suffix))
                    .distinct()
                    .forEach(name ->
                            found.computeIfAbsent(name, _ -> new ArrayList<>()).add(host));
            if (!host.names().isEmpty()) {
                namesByAddress.put(host.address(), host.names().getLast() + suffix);
            }
        }
        found.forEach((name, hosts) -> answers.computeIfAbsent(name, _ -> choose(hosts, ownProject)));
    }

    /** A service's replicas also see their unready peers, because a cluster must form before it can be ready. */
    private static List<Answer> choose(List<Host> hosts, boolean ownProject) {
        Rank best =
                hosts.stream().map(Host::rank).min(Comparator.naturalOrder()).orElseThrow();
        List<Answer> chosen = new ArrayList<>();
        for (Host host : hosts) {
            if (host.rank() == best) {
                chosen.add(new Answer(host.address(), ""));
            } else if (host.rank() == Rank.UNREADY && ownProject) {
                chosen.add(new Answer(host.address(), host.names().getFirst()));
            }
        }
        return chosen;
    }

    private List<Host> hostsIn(String network, boolean ownProject) {
        List<Host> hosts = new ArrayList<>();
        for (NetworkMember member : layout.members()) {
            if (member.project().equals(viewer.project()) == ownProject) {
                Rank rank = !member.isRunning() ? Rank.ABSENT : unready.contains(member) ? Rank.UNREADY : Rank.READY;
                member.leaseIn(network).ifPresent(lease -> hosts.add(new Host(lease.address(), lease.names(), rank)));
            }
        }
        Overlay overlay = layout.overlay();
        if (ownProject && overlay != null && layout.network(network).project() != null) {
            for (Overlay.RemoteMember remote : overlay.remoteMembersIn(network)) {
                Rank rank = remote.ready() ? Rank.READY : remote.starting() ? Rank.UNREADY : Rank.ABSENT;
                hosts.add(new Host(remote.address(), remote.names(), rank));
            }
        }
        return hosts;
    }
}
