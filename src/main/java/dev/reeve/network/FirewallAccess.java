package dev.reeve.network;

import dev.reeve.firewall.Hook;
import dev.reeve.firewall.HostFirewall;
import dev.reeve.firewall.Obstacles;
import dev.reeve.firewall.Traffic;
import dev.reeve.realm.Helpers;
import dev.reeve.realm.Realm;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** What a {@link Layout} needs of the host's own firewall, and what that still keeps from each member. */
final class FirewallAccess {
    private final String prefix;
    private final String bridges;
    private final HostFirewall firewall;

    FirewallAccess(Realm realm, String prefix, Helpers helpers) {
        this.prefix = prefix;
        this.bridges = bridges(prefix);
        String owner = "reeve-" + prefix.substring(2);
        this.firewall = new HostFirewall(realm, owner, prefix, new OwnedInputCopies(realm, helpers, owner));
    }

    static String bridges(String prefix) {
        return prefix + "b+";
    }

    void keep(Layout layout) throws InterruptedException {
        if (!layout.liveBridges().isEmpty()) {
            firewall.allow(trafficOf(layout));
        } else if (layout.members().isEmpty()) {
            firewall.release();
        } else {
            firewall.releaseSoon();
        }
    }

    void halt() throws InterruptedException {
        firewall.finishRelease();
    }

    Optional<String> alert() {
        return firewall.trouble()
                .map(why -> "The host's firewall could not be updated for containers: " + why
                        + ". The agent goes on trying.");
    }

    /** Of the host, containers reach only what the {@link Ruleset} redirects, and what the user has opened. */
    private Traffic trafficOf(Layout layout) {
        List<String> links = new ArrayList<>(List.of(bridges));
        List<Traffic.Exemption> exemptions = new ArrayList<>(List.of(
                new Traffic.Exemption(Hook.INPUT, "-i " + bridges + " -m conntrack --ctstate DNAT"),
                new Traffic.Exemption(Hook.OUTPUT, "-o " + bridges)));
        layout.liveOverlay().ifPresent(overlay -> {
            if (overlay.device() == null) {
                links.add(overlay.link(prefix));
            } else {
                exemptions.add(new Traffic.Exemption(
                        Hook.FORWARD, "-i " + overlay.device() + " -o " + bridges + " -s " + overlay.pool()));
            }
        });
        return new Traffic(links, exemptions, bridges);
    }

    /** By the names of members. One that does not run may have ended for lack of a network, so it is told that much. */
    Map<String, List<String>> warnings(Layout layout) {
        Map<String, List<String>> all = new HashMap<>();
        Obstacles obstacles = firewall.obstacles();
        if (obstacles.areAbsent()) {
            return all;
        }
        Obstacles foreseen = obstacles.foreseen();
        for (Member member : layout.members()) {
            boolean internal = layout.fromOutside(member).isEmpty();
            layout.towardsHost(member)
                    .ifPresent(lease -> all.put(
                            member.name(),
                            member.runs()
                                    ? warnings(layout, member, lease, obstacles)
                                    : foreseen.toContainers(bridges, internal).stream()
                                            .toList()));
        }
        return all;
    }

    private List<String> warnings(Layout layout, Member member, Member.Lease lease, Obstacles obstacles) {
        Network network = layout.network(lease.network());
        boolean internal = network.spec().internal();
        Obstacles.Endpoint endpoint = new Obstacles.Endpoint(bridges, Ruleset.bridge(prefix, network), lease.address());
        List<Optional<String>> found = new ArrayList<>(List.of(obstacles.toForwarding(endpoint, internal)));
        layout.liveOverlay()
                .ifPresent(overlay -> overlay.in(network.name()).stream()
                        .limit(1)
                        .forEach(peer -> found.add(obstacles.toOverlay(
                                endpoint,
                                overlay.link(prefix),
                                peer.address(),
                                overlay.pool().toString()))));
        layout.hostServices().stream()
                .filter(service -> service.project().equals(member.project()))
                .flatMap(service -> service.ports().stream())
                .forEach(port -> found.add(obstacles.toHostPort(endpoint, port)));
        if (!internal) {
            member.forwards().forEach(forward -> found.add(obstacles.toPublished(endpoint, forward.port())));
        }
        return found.stream().flatMap(Optional::stream).distinct().toList();
    }
}
