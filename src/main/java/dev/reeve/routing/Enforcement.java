package dev.reeve.routing;

import dev.reeve.firewall.Hook;
import dev.reeve.firewall.HostFirewall;
import dev.reeve.firewall.InputCopyKeeper;
import dev.reeve.firewall.Traffic;
import dev.reeve.linux.Tasks;
import dev.reeve.realm.Realm;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Makes the host match the book. It looks at what is there each time, so it also mends and sweeps. One thread calls at a time. */
final class Enforcement {
    private final Realm realm;
    private final Naming naming;
    private final List<String> lanLinks;
    private final Gateways gateways;
    private final SteeringTable steering;
    private final Fence fence;
    private final BootFence bootFence;
    private final Lookout lookout;
    private final HostFirewall firewall;

    /** {@code repaired} is whether another tool had changed the rules. */
    record Result(Book book, List<Lane> lanes, boolean repaired) {}

    Enforcement(
            Realm realm,
            Naming naming,
            List<String> lanLinks,
            Gateways gateways,
            Fence fence,
            BootFence bootFence,
            Lookout lookout) {
        this.realm = realm;
        this.naming = naming;
        this.lanLinks = lanLinks;
        this.gateways = gateways;
        this.steering = new SteeringTable(realm, naming);
        this.fence = fence;
        this.bootFence = bootFence;
        this.lookout = lookout;
        this.firewall =
                new HostFirewall(realm, "reeve-" + naming.tag() + "g", "rvg" + naming.tag(), InputCopyKeeper.NONE);
    }

    /** The book, with what the host shows now. */
    Book observed(Book book, Survey survey) {
        Book placed = book.with(book.lan().after(survey, lanLinks, naming), book.sightings());
        return placed.with(placed.lan(), Sightings.after(placed, survey.neighbours()));
    }

    /** Blocks what must be, takes gateways down and up, and only then lets pass. */
    Result pass(Book before, boolean halted) throws IOException, InterruptedException {
        boolean repaired = !steering.check();
        Survey survey = Survey.take(realm);
        Book book = observed(before, survey);
        Blueprint plan = plan(book);
        apply(plan, survey);
        gateways.lower(book, survey, halted);
        if (halted || book.projects().isEmpty()) {
            lookout.end();
            firewall.release();
        } else {
            lookout.keep(survey);
            firewall.allow(gatewayTraffic());
            gateways.raise(book, survey);
        }
        Blueprint after = plan(book);
        if (!after.lanes().stream()
                .map(Lane::state)
                .toList()
                .equals(plan.lanes().stream().map(Lane::state).toList())) {
            apply(after, Survey.take(realm));
        }
        return new Result(book, after.lanes(), repaired);
    }

    /** Only the ways to and from the gateways. An accept there cannot overrule the kill switch's drops. */
    private Traffic gatewayTraffic() {
        return new Traffic(
                List.of(),
                List.of(
                        new Traffic.Exemption(Hook.FORWARD, "-i " + naming.tunnels() + "+"),
                        new Traffic.Exemption(Hook.FORWARD, "-o " + naming.tunnels() + "+"),
                        new Traffic.Exemption(Hook.INPUT, "-d " + naming.addresses() + " -m conntrack --ctstate DNAT"),
                        new Traffic.Exemption(Hook.INPUT, "-i " + naming.vlans() + "+ -p udp --dport 67")),
                null);
    }

    private Blueprint plan(Book book) {
        Map<Slot, Optional<String>> troubles = new HashMap<>();
        return new Blueprint(
                naming, book, Lane.of(book, slot -> troubles.computeIfAbsent(slot, gateways::trouble), Instant.now()));
    }

    /** Each layer blocks by itself, so one that fails does not keep the others back. */
    private void apply(Blueprint plan, Survey survey) throws IOException, InterruptedException {
        List<Tasks.Step> layers = new ArrayList<>(List.of(() -> steering.keep(plan)));
        Survey.families()
                .forEach(family -> layers.add(() -> new Backing(plan, family.equals("-6")).keep(realm, survey)));
        layers.add(() -> keepFence(plan));
        Tasks.inTurn(layers);
    }

    private void keepFence(Blueprint plan) throws IOException, InterruptedException {
        fence.keep(plan);
        if (fence.trouble().isEmpty()) {
            bootFence.release();
        }
    }

    RouteInfo describe(Lane lane, Book book) {
        return RouteInfo.of(
                lane,
                book.gatewayOf(lane.slot()),
                naming,
                steering.count(SteeringRules.sent(lane)),
                steering.count(SteeringRules.received(lane)));
    }
}
