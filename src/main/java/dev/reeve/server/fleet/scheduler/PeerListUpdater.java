package dev.reeve.server.fleet.scheduler;

import dev.reeve.api.wire.AllocationStatus;
import dev.reeve.api.wire.PeerList;
import dev.reeve.core.lifecycle.InstanceState;
import dev.reeve.host.network.InstanceNames;
import dev.reeve.manifest.spec.Networking;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.server.fleet.ledger.Allocation;
import dev.reeve.server.fleet.ledger.EnrolledNode;
import dev.reeve.server.fleet.ledger.Ledger;
import dev.reeve.server.fleet.ledger.NodeConnection;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Builds a project's peer list. Names come from the manifest, so a node cannot claim another's. */
final class PeerListUpdater {
    private PeerListUpdater() {}

    static void update(Ledger ledger, String project) {
        Map<String, PeerList.Peer> peers = new TreeMap<>();
        List<PeerList.Endpoint> places = new ArrayList<>();
        for (Allocation allocation : ledger.allocations.under(project + "/")) {
            AllocationStatus status = ledger.statuses.find(allocation.key()).orElse(null);
            EnrolledNode node = ledger.nodes.find(allocation.node()).orElse(null);
            NodeConnection connection =
                    ledger.connections.find(allocation.node()).orElse(null);
            ServiceSpec spec = ledger.specOf(allocation);
            if (status == null || node == null || node.revoked() || connection == null || !spec.usesImage()) {
                continue;
            }
            boolean present = allocation.order().wantsRun() && connection.presence() != NodeConnection.Presence.LOST;
            for (Networking.Membership membership :
                    spec.requireContainer().networking().memberships()) {
                String address = status.addresses().get(membership.network().name());
                if (address != null) {
                    places.add(new PeerList.Endpoint(
                            node.name(),
                            membership.network().name(),
                            address,
                            InstanceNames.of(
                                    allocation.id(), spec.requireContainer().networking(), membership),
                            present && status.serving(),
                            present && status.sighting().state() == InstanceState.STARTING));
                    peers.computeIfAbsent(
                            node.name(),
                            name -> new PeerList.Peer(
                                    name,
                                    node.keys().wireguard(),
                                    connection.address(),
                                    connection.facts().port(),
                                    node.subnet()));
                }
            }
        }
        if (places.isEmpty()) {
            ledger.peerLists.remove(project);
        } else {
            ledger.peerLists.put(project, new PeerList(project, List.copyOf(peers.values()), places));
        }
    }
}
