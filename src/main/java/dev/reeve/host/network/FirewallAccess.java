package dev.reeve.host.network;

import dev.reeve.base.error.Objection;
import dev.reeve.host.firewall.AllowedTraffic;
import dev.reeve.host.firewall.BlockedTraffic;
import dev.reeve.host.firewall.FilterHook;
import dev.reeve.host.firewall.HostFirewall;
import dev.reeve.host.firewall.OwnedInputCopies;
import dev.reeve.host.tool.HelperProcesses;
import dev.reeve.host.tool.UserNamespace;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Allows a {@link NetworkLayout}'s traffic in the host's firewall, and reports what the firewall still blocks. */
final class FirewallAccess {
    private final String prefix;
    private final String bridges;
    private final HostFirewall firewall;

    FirewallAccess(UserNamespace userNamespace, String prefix, HelperProcesses helpers) {
        this.prefix = prefix;
        this.bridges = bridges(prefix);
        String owner = "reeve-" + prefix.substring(2);
        this.firewall =
                new HostFirewall(userNamespace, owner, prefix, new OwnedInputCopies(userNamespace, helpers, owner));
    }

    static String bridges(String prefix) {
        return prefix + "b+";
    }

    void reconcile(NetworkLayout layout) throws InterruptedException {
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
        return firewall.failure()
                .map(why -> "The host's firewall could not be updated for containers: " + why
                        + ". The agent keeps trying.");
    }

    /** On the host, containers reach only the ports that {@link NetworkRuleset} redirects or that the user opened. */
    private AllowedTraffic trafficOf(NetworkLayout layout) {
        List<String> links = new ArrayList<>(List.of(bridges));
        List<AllowedTraffic.Exemption> exemptions = new ArrayList<>(List.of(
                new AllowedTraffic.Exemption(FilterHook.INPUT, "-i " + bridges + " -m conntrack --ctstate DNAT"),
                new AllowedTraffic.Exemption(FilterHook.OUTPUT, "-o " + bridges)));
        layout.liveOverlay().ifPresent(overlay -> {
            if (overlay.device() == null) {
                links.add(overlay.link(prefix));
            } else {
                exemptions.add(new AllowedTraffic.Exemption(
                        FilterHook.FORWARD, "-i " + overlay.device() + " -o " + bridges + " -s " + overlay.pool()));
            }
        });
        return new AllowedTraffic(links, exemptions, bridges);
    }

    /**
     * Returns warnings by member name. An idle member may have exited because it had no network, so it gets the general
     * warning about forwarding.
     */
    Map<String, List<String>> warnings(NetworkLayout layout) {
        Map<String, List<String>> all = new HashMap<>();
        BlockedTraffic blockedTraffic = firewall.blockedTraffic();
        if (blockedTraffic.hasNoRules()) {
            return all;
        }
        BlockedTraffic foreseen = blockedTraffic.predicted();
        for (NetworkMember member : layout.members()) {
            boolean internal = layout.inboundLease(member).isEmpty();
            layout.hostLease(member)
                    .ifPresent(lease -> all.put(
                            member.name(),
                            member.isRunning()
                                    ? warnings(layout, member, lease, blockedTraffic)
                                    : foreseen.toContainers(bridges, internal).stream()
                                            .map(Objection::toString)
                                            .toList()));
        }
        return all;
    }

    private List<String> warnings(
            NetworkLayout layout, NetworkMember member, NetworkMember.Lease lease, BlockedTraffic blockedTraffic) {
        BridgeNetwork network = layout.network(lease.network());
        boolean internal = network.spec().internal();
        BlockedTraffic.Endpoint endpoint =
                new BlockedTraffic.Endpoint(bridges, NetworkRuleset.bridge(prefix, network), lease.address());
        List<Optional<Objection>> found = new ArrayList<>(List.of(blockedTraffic.toForwarding(endpoint, internal)));
        layout.liveOverlay()
                .ifPresent(overlay -> overlay.remoteMembersIn(network.name()).stream()
                        .limit(1)
                        .forEach(peer -> found.add(blockedTraffic.toOverlay(
                                endpoint,
                                overlay.link(prefix),
                                peer.address(),
                                overlay.pool().toString()))));
        layout.hostServices().stream()
                .filter(service -> service.project().equals(member.project()))
                .flatMap(service -> service.ports().stream())
                .forEach(port -> found.add(blockedTraffic.toHostPort(endpoint, port)));
        if (!internal) {
            member.forwards().forEach(forward -> found.add(blockedTraffic.toPublished(endpoint, forward.port())));
        }
        return found.stream()
                .flatMap(Optional::stream)
                .map(Objection::toString)
                .distinct()
                .toList();
    }
}
