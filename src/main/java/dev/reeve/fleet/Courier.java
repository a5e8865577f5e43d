package dev.reeve.fleet;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import dev.reeve.fleet.ledger.Allocation;
import dev.reeve.fleet.ledger.Enrolled;
import dev.reeve.fleet.ledger.Ledger;
import dev.reeve.fleet.ledger.Records;
import dev.reeve.fleet.ledger.Table;
import dev.reeve.fleet.store.FleetStore;
import dev.reeve.lifecycle.InstanceId;
import dev.reeve.lifecycle.Moment;
import dev.reeve.lifecycle.Order;
import dev.reeve.lifecycle.RefusedException;
import dev.reeve.manifest.FleetSettings;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.wire.Assignment;
import dev.reeve.wire.Message;
import dev.reeve.wire.Roster;
import dev.reeve.wire.Terms;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Picks out of the log what one node has yet to be told. Only the hub's thread calls {@link #next}. */
final class Courier {
    private static final Logger LOG = LoggerFactory.getLogger(Courier.class);

    /** A delivery whose secrets are still sealed. */
    record Parcel(Message.Delivery delivery, Set<Records.SealedSecret> secrets) {
        Message.Delivery unsealed(FleetVault vault) {
            List<Message.Secret> opened = new ArrayList<>();
            for (Records.SealedSecret secret : secrets) {
                try {
                    opened.add(new Message.Secret(
                            secret.name(),
                            secret.version(),
                            secret.created(),
                            vault.open(secret).revealInBase64()));
                } catch (IOException | IllegalArgumentException damaged) {
                    // The node then fails only the services that need it.
                    LOG.error("cannot open the secret {}: {}", secret.name(), damaged.getMessage());
                }
            }
            return new Message.Delivery(
                    delivery.cursor(),
                    delivery.whole(),
                    delivery.terms(),
                    delivery.assignments(),
                    delivery.withdrawn(),
                    opened,
                    delivery.rosters(),
                    delivery.digest());
        }
    }

    private final String node;
    private final Trust trust;
    private final FleetSettings settings;
    private final Map<String, Long> rostersSent = new HashMap<>();
    private Message.Cursor cursor;
    private volatile @Nullable Terms termsSent;

    /** Whether the node needs a whole delivery, which damaged records have prevented. */
    private boolean owesWhole;

    Courier(String node, Message.Cursor cursor, Trust trust, FleetSettings settings) {
        this.node = node;
        this.cursor = cursor;
        this.trust = trust;
        this.settings = settings;
    }

    /** The fingerprint of the authority that certifies nodes, as of the last delivery. */
    String signer() {
        return requireNonNull(termsSent).authorities().getLast();
    }

    /** A node whose cursor is not in the log, because that was compacted or restored, gets all that it should have. */
    Optional<Parcel> next(Ledger ledger, boolean asked, Moment now) throws IOException {
        FleetStore.Head head = ledger.draft().head();
        boolean astray =
                !cursor.epoch().equals(head.epoch()) || cursor.seq() > head.seq() || cursor.seq() < head.floor();
        owesWhole |= asked || astray;
        // A node removes whatever a whole delivery lacks.
        boolean whole = owesWhole && canTellAll(ledger);
        owesWhole &= !whole;
        long after = whole || astray ? 0 : cursor.seq();
        cursor = new Message.Cursor(head.epoch(), head.seq());
        List<Assignment> assignments = new ArrayList<>();
        List<InstanceId> withdrawn = new ArrayList<>();
        Set<String> projects = new TreeSet<>();
        long digest = 0;
        for (Map.Entry<String, Table.Row<Allocation>> row :
                ledger.occupancy().logOf(node).entrySet()) {
            Allocation allocation = row.getValue().value();
            if (allocation != null) {
                projects.add(allocation.id().project());
                digest += Assignment.digest(
                        allocation.id(),
                        allocation.serial(),
                        allocation.generation(),
                        allocation.order(),
                        allocation.revision());
                if (allocation.generation() > after) {
                    Optional<Assignment> assignment = assignment(ledger, allocation);
                    assignment.ifPresent(assignments::add);
                    owesWhole |= assignment.isEmpty();
                }
            } else if (!whole && row.getValue().seq() > after) {
                withdrawn.add(Allocation.instanceOf(row.getKey()));
            }
        }
        List<Roster> rosters = rosters(ledger, projects);
        Terms terms = terms(ledger, projects, now);
        boolean sameTerms = terms.equals(termsSent);
        termsSent = terms;
        if (!whole && sameTerms && assignments.isEmpty() && withdrawn.isEmpty() && rosters.isEmpty()) {
            return Optional.empty();
        }
        return Optional.of(new Parcel(
                new Message.Delivery(
                        cursor, whole, sameTerms ? null : terms, assignments, withdrawn, List.of(), rosters, digest),
                assignments.stream()
                        .filter(assignment -> assignment.order() != Order.REMOVE)
                        .flatMap(assignment -> FleetVault.usedBy(ledger, assignment.spec()))
                        .collect(toSet())));
    }

    private boolean canTellAll(Ledger ledger) {
        return ledger.allocations.damaged().stream().noneMatch(key -> key.endsWith("/" + node))
                && ledger.occupancy().on(node).stream()
                        .allMatch(allocation -> assignment(ledger, allocation).isPresent());
    }

    /** Empty if its spec or one of its secrets cannot be read. */
    private static Optional<Assignment> assignment(Ledger ledger, Allocation allocation) {
        ServiceSpec spec;
        try {
            spec = ledger.specOf(allocation);
            if (allocation.order() != Order.REMOVE) {
                List<Records.SealedSecret> _ = FleetVault.usedBy(ledger, spec).toList();
            }
        } catch (RefusedException damaged) {
            return Optional.empty();
        }
        return Optional.of(new Assignment(
                allocation.id(),
                allocation.serial(),
                allocation.generation(),
                allocation.order(),
                allocation.revision(),
                allocation.attempt(),
                allocation.dependencyUnready(),
                spec));
    }

    private List<Roster> rosters(Ledger ledger, Set<String> projects) {
        rostersSent.keySet().retainAll(projects);
        List<Roster> changed = new ArrayList<>();
        for (String project : projects) {
            Long seq = ledger.rosters.seqOf(project);
            if (!seq.equals(rostersSent.put(project, seq))) {
                changed.add(ledger.rosters.find(project).orElse(new Roster(project, List.of(), List.of())));
            }
        }
        return changed;
    }

    /** A key is replaced only while all the node's peers can hear of that, or else their links would break. */
    private Terms terms(Ledger ledger, Set<String> projects, Moment now) throws IOException {
        Enrolled own = ledger.nodes.find(node).orElseThrow();
        boolean rekey = own.keys().wireguardSince().plus(settings.keyLifetime()).hasCome(now)
                && projects.stream()
                        .flatMap(project -> ledger.rosters.find(project).stream())
                        .flatMap(roster -> roster.peers().stream())
                        .allMatch(peer -> ledger.isHeard(peer.node()));
        return new Terms(
                own.subnet(),
                settings.pool(),
                own.wishes().mtu(),
                own.wishes().reserveBytes(),
                own.keys().wireguard(),
                rekey,
                trust.pins(Trust.in(ledger)));
    }
}
