package dev.reeve.fleet;

import dev.reeve.api.AgentApi;
import dev.reeve.fleet.ledger.Allocation;
import dev.reeve.fleet.ledger.Contact;
import dev.reeve.fleet.ledger.Enrolled;
import dev.reeve.fleet.ledger.Ledger;
import dev.reeve.lifecycle.Moment;
import dev.reeve.manifest.spec.Allowance;
import dev.reeve.manifest.spec.ByteSize;
import dev.reeve.manifest.spec.FleetSpecs;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.manifest.spec.Subnet;
import dev.reeve.placement.Offer;
import dev.reeve.wire.Assignment;
import dev.reeve.wire.Message;
import dev.reeve.wire.Standing;
import java.util.List;
import java.util.Map;

/** Does to a ledger what commands and obedient nodes do. */
final class LedgerFixture {
    private static final String LINK = "link";

    private LedgerFixture() {}

    static boolean enrol(Ledger ledger, String node, Moment now) {
        ledger.nodes.put(
                node,
                new Enrolled(
                        node,
                        node,
                        Subnet.parse("10.64." + ledger.nodes.keys("").size() + ".0/24"),
                        new Enrolled.Wishes(Map.of(), false, 0, 0),
                        new Enrolled.Keyring("", now, now),
                        false));
        return connect(ledger, node, now);
    }

    static boolean connect(Ledger ledger, String node, Moment now) {
        Offer offer = new Offer("amd64", Map.of(), Allowance.CLOSED, "nobody", 8L << 30, 0, 0);
        Message.Facts facts = new Message.Facts("", offer, "192.0.2.1", "192.0.2.1", 1, "", "", List.of());
        new Ingestion(node, node, LINK)
                .greet(ledger, new Contact(LINK, "", "", "192.0.2.1", facts, Contact.Presence.HEARD, now), now);
        return true;
    }

    static boolean lose(Ledger ledger, String node, Moment now) {
        ledger.contacts.put(node, ledger.contacts.find(node).orElseThrow().with(Contact.Presence.LOST, now));
        return true;
    }

    /** {@code rest} is what follows {@code services:} in a manifest. */
    static boolean up(Ledger ledger, String project, String rest, Moment now) {
        List<ServiceSpec> specs = Administrator.ask(project, rest, AgentApi.Mode.WAIT).specs().stream()
                .map(spec -> FleetSpecs.limited(spec, ByteSize.parse("64m")))
                .toList();
        ProjectChanges.store(
                null,
                Operator.HOST,
                ledger,
                project,
                ProjectChanges.planner(ledger, project).up("/a", specs, _ -> true),
                now);
        return true;
    }

    static Standing answer(Ledger ledger, Allocation own, Moment now) {
        return Obedience.answer(
                new Assignment(
                        own.id(),
                        own.serial(),
                        own.generation(),
                        own.order(),
                        own.revision(),
                        own.attempt(),
                        own.dependencyUnready(),
                        ledger.specOf(own)),
                ledger.standings.find(own.key()).orElse(null),
                ledger.nodes.find(own.node()).orElseThrow().subnet(),
                now);
    }

    static boolean report(Ledger ledger, String node, List<Standing> standings, Moment now) {
        return new Ingestion(node, node, LINK).take(ledger, new Message.Reports(now, standings, List.of(), 0), now);
    }
}
