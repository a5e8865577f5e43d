package dev.reeve.fleet.scheduler;

import dev.reeve.fleet.ledger.Allocation;
import dev.reeve.fleet.ledger.Contact;
import dev.reeve.fleet.ledger.Enrolled;
import dev.reeve.fleet.ledger.Ledger;
import dev.reeve.lifecycle.State;
import dev.reeve.manifest.spec.ContainerSpec;
import dev.reeve.manifest.spec.Networking;
import dev.reeve.network.Names;
import dev.reeve.wire.Roster;
import dev.reeve.wire.Standing;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Tells a project's nodes of each other's containers. The names are the manifest's, so no node can claim another's. */
final class Rosters {
    private Rosters() {}

    static void update(Ledger ledger, String project) {
        Map<String, Roster.Peer> peers = new TreeMap<>();
        List<Roster.Place> places = new ArrayList<>();
        for (Allocation allocation : ledger.allocations.under(project + "/")) {
            Standing standing = ledger.standings.find(allocation.key()).orElse(null);
            Enrolled node = ledger.nodes.find(allocation.node()).orElse(null);
            Contact contact = ledger.contacts.find(allocation.node()).orElse(null);
            ContainerSpec container = ledger.specOf(allocation).container();
            if (standing == null || node == null || node.revoked() || contact == null || container == null) {
                continue;
            }
            boolean present = allocation.order().wantsRun() && contact.presence() != Contact.Presence.LOST;
            for (Networking.Membership membership : container.networking().memberships()) {
                String address = standing.addresses().get(membership.network().name());
                if (address != null) {
                    places.add(new Roster.Place(
                            node.name(),
                            membership.network().name(),
                            address,
                            Names.of(allocation.id(), container.networking(), membership),
                            present && standing.serving(),
                            present && standing.sighting().state() == State.STARTING));
                    peers.computeIfAbsent(
                            node.name(),
                            name -> new Roster.Peer(
                                    name,
                                    node.keys().wireguard(),
                                    contact.address(),
                                    contact.facts().port(),
                                    node.subnet()));
                }
            }
        }
        if (places.isEmpty()) {
            ledger.rosters.remove(project);
        } else {
            ledger.rosters.put(project, new Roster(project, List.copyOf(peers.values()), places));
        }
    }
}
