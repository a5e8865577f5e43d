package dev.reeve.server.fleet;

import dev.reeve.api.Event;
import dev.reeve.api.wire.AllocationStatus;
import dev.reeve.api.wire.LinkMessage;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.json.Json;
import dev.reeve.base.value.Port;
import dev.reeve.core.lifecycle.Health;
import dev.reeve.core.lifecycle.InstanceReport;
import dev.reeve.core.lifecycle.InstanceState;
import dev.reeve.core.lifecycle.MonotonicTime;
import dev.reeve.core.lifecycle.VolumeNames;
import dev.reeve.core.placement.NodeOffer;
import dev.reeve.manifest.loading.FleetSpecValidator;
import dev.reeve.manifest.spec.FleetSpecs;
import dev.reeve.manifest.spec.Mount;
import dev.reeve.manifest.spec.Subnet;
import dev.reeve.server.fleet.ledger.Allocation;
import dev.reeve.server.fleet.ledger.EnrolledNode;
import dev.reeve.server.fleet.ledger.Ledger;
import dev.reeve.server.fleet.ledger.LedgerRecords;
import dev.reeve.server.fleet.ledger.NodeConnection;
import dev.reeve.server.fleet.ledger.PendingWrites;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Validates and stores the reports that arrive over one node's link. A node may report only about itself. */
record NodeReportHandler(String node, String id, String link) {
    private static final Logger LOG = LoggerFactory.getLogger(NodeReportHandler.class);
    private static final int MAX_FACTS_LENGTH = 1 << 20;
    private static final int MAX_STATUS_LENGTH = 64 << 10;
    private static final int MAX_MESSAGE_LENGTH = 4000;
    private static final long MAX_BYTES = 1L << 50;
    private static final Pattern WIREGUARD_KEY = Pattern.compile("([A-Za-z0-9+/]{42}[AEIMQUYcgkosw048]=)?");
    private static final Set<Event.Type> INSTANCE_EVENTS = Set.of(
            Event.Type.STATE_CHANGED,
            Event.Type.HEALTH_CHANGED,
            Event.Type.REMOVED,
            Event.Type.PREFLIGHT,
            Event.Type.EXEC);
    private static final Set<Event.Type> NODE_EVENTS =
            Set.of(Event.Type.AGENT_STARTED, Event.Type.DISK_LOW, Event.Type.DISK_RECOVERED, Event.Type.EVENTS_MISSED);

    boolean isCurrent(Ledger ledger) {
        return enrolled(ledger).isPresent()
                && ledger.connections
                        .find(node)
                        .filter(contact -> contact.link().equals(link))
                        .isPresent();
    }

    void expectCurrent(Ledger ledger) {
        if (!isCurrent(ledger)) {
            throw outdated();
        }
    }

    private static RefusedException outdated() {
        return new RefusedException(ErrorCode.FORBIDDEN, "It is revoked, or has connected again.");
    }

    private Optional<EnrolledNode> enrolled(Ledger ledger) {
        return ledger.nodes.damaged().contains(node)
                ? Optional.empty()
                : ledger.nodes
                        .find(node)
                        .filter(known -> !known.revoked() && known.id().equals(id));
    }

    /** Returns the cursor of the last of its events that the fleet has. */
    long connect(Ledger ledger, NodeConnection contact, MonotonicTime now) {
        EnrolledNode own = enrolled(ledger).orElseThrow(NodeReportHandler::outdated);
        NodeConnection.Presence before = ledger.presenceOf(node);
        if (before == NodeConnection.Presence.LOST
                && ledger.nodes.keys("").stream().noneMatch(ledger::isConnected)) {
            // Then it was the server that was cut off, and the first node back is not to get all the others' work.
            for (String other : ledger.connections.keys("")) {
                NodeConnection last = ledger.connections.find(other).orElseThrow();
                if (last.presence() == NodeConnection.Presence.LOST) {
                    ledger.outdateStatuses(other);
                }
                ledger.connections.put(other, last.with(NodeConnection.Presence.SILENT, now));
            }
        } else if (before == NodeConnection.Presence.LOST) {
            ledger.outdateStatuses(node);
        }
        if (before != NodeConnection.Presence.HEARD) {
            ledger.addNodeEvent(node, "is in contact", now);
        }
        store(ledger, own, contact, now);
        return ledger.eventCursors.find(node).orElse(0L);
    }

    boolean update(Ledger ledger, LinkMessage.Facts facts, MonotonicTime now) {
        expectCurrent(ledger);
        store(
                ledger,
                enrolled(ledger).orElseThrow(),
                ledger.connections.find(node).orElseThrow().with(facts),
                now);
        return true;
    }

    private void store(Ledger ledger, EnrolledNode own, NodeConnection contact, MonotonicTime now) {
        LinkMessage.Facts facts = contact.facts();
        NodeOffer offer = facts.offer();
        expect(Json.write(facts).length() <= MAX_FACTS_LENGTH
                && !Json.write(facts).contains("\\u00"));
        expect(LongStream.of(offer.memoryBytes(), offer.overheadBytes(), offer.vmmBytes())
                .allMatch(bytes -> bytes >= 0 && bytes <= MAX_BYTES));
        expect(Stream.of(facts.key(), facts.nextKey()).allMatch(WIREGUARD_KEY.asMatchPredicate()));
        expect(Stream.of(facts.address(), facts.ownAddress())
                .allMatch(address -> address == null || Port.address(address).equals(address)));
        Port.number(Integer.toString(facts.port()));
        ledger.connections.put(node, contact);
        String key = facts.nextKey().isEmpty() ? facts.key() : facts.nextKey();
        // With another node's key, it would get that one's traffic.
        if (!key.equals(own.keys().wireguard())
                && (key.isEmpty()
                        || ledger.nodes.all().stream()
                                .noneMatch(other -> other.keys().wireguard().equals(key)))) {
            ledger.nodes.put(
                    node, own.with(new EnrolledNode.Keyring(key, now, own.keys().certificateExpires())));
        }
    }

    EnrolledNode certified(Ledger ledger, MonotonicTime expires) {
        expectCurrent(ledger);
        EnrolledNode own = enrolled(ledger).orElseThrow();
        ledger.nodes.put(
                node,
                own.with(new EnrolledNode.Keyring(
                        own.keys().wireguard(), own.keys().wireguardSince(), expires)));
        return own;
    }

    /** The events and their cursor are stored in one transaction, so each event is stored once. */
    boolean storeReport(Ledger ledger, LinkMessage.Reports reports, MonotonicTime received) {
        expectCurrent(ledger);
        for (AllocationStatus status : reports.standings()) {
            String key = Allocation.key(status.id(), node);
            if (!ledger.allocations.damaged().contains(key)) {
                ledger.allocations
                        .find(key)
                        .ifPresent(allocation -> storeReportOrFailure(
                                ledger, allocation, status, received.since(reports.now()), received));
            }
        }
        reports.events().stream()
                .filter(event -> mayReport(ledger, event))
                .forEach(event -> ledger.pendingWrites().add(event.at(0, node)));
        if (!reports.events().isEmpty()) {
            ledger.eventCursors.put(node, reports.eventCursor());
        }
        return true;
    }

    /**
     * Fails only this instance. Disconnecting would fail all of the node's instances for good, since it would send the
     * same report again.
     */
    private void storeReportOrFailure(
            Ledger ledger, Allocation allocation, AllocationStatus said, Duration ahead, MonotonicTime now) {
        PendingWrites.Mark before = ledger.pendingWrites().mark();
        try {
            storeReport(ledger, allocation, said, ahead, now);
        } catch (RuntimeException failure) {
            ledger.pendingWrites().undo(before);
            LOG.warn("refused what the node {} reported of {}: {}", node, allocation.id(), failure.toString());
            String reason = "cannot be followed: what " + node + " reports of it is malformed, or beyond the limits";
            Optional<AllocationStatus> last = ledger.statuses.find(allocation.key());
            ledger.statuses.put(
                    allocation.key(),
                    new AllocationStatus(
                            allocation.id(),
                            said.generation(),
                            new InstanceReport(
                                    allocation.revision(),
                                    allocation.attempt(),
                                    InstanceState.FAILED,
                                    Health.NONE,
                                    false,
                                    reason,
                                    null,
                                    MonotonicTime.NEVER,
                                    InstanceReport.NOTHING.history(),
                                    false),
                            said.gone(),
                            "",
                            said.serving(),
                            last.map(AllocationStatus::addresses).orElse(Map.of()),
                            last.map(AllocationStatus::volumes).orElse(List.of())));
        }
    }

    private void storeReport(
            Ledger ledger, Allocation allocation, AllocationStatus said, Duration ahead, MonotonicTime now) {
        Subnet subnet = enrolled(ledger).orElseThrow().subnet();
        expect(Json.write(said).length() <= MAX_STATUS_LENGTH);
        said.volumes().forEach(Mount.Named::check);
        Map<String, String> addresses = new TreeMap<>(said.addresses());
        addresses.values().removeIf(address -> !subnet.isHostAddress(Subnet.number(address)));
        boolean wasAttached = ledger.statuses
                .find(allocation.key())
                .filter(known -> known.sighting().run() != null)
                .isPresent();
        ledger.statuses.put(
                allocation.key(),
                new AllocationStatus(
                        said.id(),
                        said.generation(),
                        said.sighting().translated(revision -> revision, ahead),
                        said.gone(),
                        said.refusal(),
                        said.serving(),
                        addresses,
                        said.volumes()));
        for (String volume : said.volumes()) {
            if (!allocation.retired()
                    && (volume.startsWith(VolumeNames.anonymousPrefix(allocation.id()))
                            || replacesDamaged(ledger, allocation, volume))) {
                ledger.volumes.put(
                        volume,
                        new LedgerRecords.VolumeLocation(
                                volume, node, allocation.id().project()));
            }
            if (wasAttached != (said.sighting().run() != null)) {
                String words = "the volume " + volume + (wasAttached ? " is detached" : " is attached");
                ledger.pendingWrites()
                        .add(Event.about(allocation.id(), Fleet.instant(now), Event.Type.VOLUME_CHANGED, words)
                                .at(0, node));
            }
        }
    }

    /** An instance runs only where its volumes are, so its allocation can replace a damaged volume record. */
    private static boolean replacesDamaged(Ledger ledger, Allocation allocation, String volume) {
        return ledger.volumes.damaged().contains(volume)
                && FleetSpecs.volumes(ledger.specOf(allocation)).stream()
                        .anyMatch(named -> !named.external() && named.name().equals(volume));
    }

    private boolean mayReport(Ledger ledger, Event event) {
        if (event.message().length() > MAX_MESSAGE_LENGTH) {
            return false;
        }
        if (event.project() == null || event.service() == null) {
            return event.project() == null && event.service() == null && NODE_EVENTS.contains(event.type());
        }
        try {
            FleetSpecValidator.checkNames(event.project(), event.service());
        } catch (InvalidValueException ofNoService) {
            return false;
        }
        return INSTANCE_EVENTS.contains(event.type())
                && ledger.dataLocations.find(event.project() + "/" + node).isPresent();
    }

    private static void expect(boolean holds) {
        if (!holds) {
            throw new InvalidValueException("What it says of itself is malformed, or beyond the limits.");
        }
    }
}
