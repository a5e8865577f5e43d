package dev.reeve.server.fleet;

import dev.reeve.base.error.ConnectionLostException;
import dev.reeve.base.error.RefusedException;
import dev.reeve.core.lifecycle.MonotonicTime;
import dev.reeve.manifest.settings.FleetSettings;
import dev.reeve.server.fleet.ledger.Ledger;
import dev.reeve.server.fleet.ledger.LedgerTable;
import dev.reeve.server.fleet.ledger.NodeConnection;
import java.io.IOException;
import java.time.Duration;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Handles heartbeat timeouts and expiry. Every server runs one. */
final class HeartbeatMonitor implements Runnable {
    private static final Logger LOG = LoggerFactory.getLogger(HeartbeatMonitor.class);
    private static final Duration LONGEST_PAUSE = Duration.ofSeconds(1);
    private static final Duration SWEEP_PAUSE = Duration.ofMinutes(1);

    /** An expired token is kept this long, so that its holder learns that it expired and not that it is unknown. */
    private static final Duration KEPT_EXPIRED = Duration.ofDays(1);

    /** When this server first saw that entry, by its own clock. */
    private record Seen(long seq, MonotonicTime at) {}

    private final LedgerLoop loop;
    private final FleetAuthority trust;
    private final ConnectedNodes links;
    private final ActiveCalls calls;
    private final FleetSettings settings;
    private final Map<String, Seen> beats = new HashMap<>();
    private final Map<String, Seen> absences = new HashMap<>();
    private MonotonicTime beatAt = new MonotonicTime(0);
    private MonotonicTime sweepAt = LedgerLoop.now().plus(SWEEP_PAUSE);

    HeartbeatMonitor(
            LedgerLoop loop, FleetAuthority trust, ConnectedNodes links, ActiveCalls calls, FleetSettings settings) {
        this.loop = loop;
        this.trust = trust;
        this.links = links;
        this.calls = calls;
        this.settings = settings;
    }

    @Override
    public void run() {
        String trouble = "";
        try {
            while (true) {
                try {
                    check();
                    trouble = "";
                } catch (IOException | RefusedException | ConnectionLostException failure) {
                    if (!trouble.equals(failure.getMessage())
                            && !loop.availableSince().equals(MonotonicTime.NEVER)) {
                        LOG.warn("the fleet is out of service, because {}", failure.getMessage());
                    }
                    trouble = String.valueOf(failure.getMessage());
                }
                Thread.sleep(Collections.min(
                        List.of(LONGEST_PAUSE, settings.heartbeat().dividedBy(2))));
            }
        } catch (InterruptedException shutdown) {
            Thread.currentThread().interrupt();
        }
    }

    private void check() throws IOException, InterruptedException {
        links.dropSilent();
        trust.current();
        boolean due = loop.peek((ledger, now) -> {
            calls.endRevokedOrExpired(ledger, now);
            return !changesOfPresence(ledger, now).isEmpty() || (!links.isEmpty() && beatAt.hasCome(now));
        });
        if (due) {
            loop.change(this::recordPresence);
        }
        if (sweepAt.hasCome(LedgerLoop.now())) {
            sweepAt = LedgerLoop.now().plus(SWEEP_PAUSE);
            loop.change(this::sweep);
        }
    }

    private boolean recordPresence(Ledger ledger, MonotonicTime now) {
        changesOfPresence(ledger, now).forEach((node, presence) -> {
            ledger.connections.put(
                    node, ledger.connections.find(node).orElseThrow().with(presence, now));
            ledger.addNodeEvent(node, presence == NodeConnection.Presence.LOST ? "is lost" : "is out of contact", now);
        });
        if (!links.isEmpty()) {
            ledger.servers.put(links.server(), now.millis());
            beatAt = now.plus(settings.heartbeat());
        }
        return true;
    }

    private Map<String, NodeConnection.Presence> changesOfPresence(Ledger ledger, MonotonicTime now) {
        Map<String, NodeConnection.Presence> changes = new TreeMap<>();
        Duration patience = FleetSettings.silenceTimeout(settings.heartbeat());
        for (String node : ledger.connections.keys("")) {
            NodeConnection contact = ledger.connections.find(node).orElseThrow();
            if (ledger.isRevoked(node) || contact.presence() == NodeConnection.Presence.LOST || links.has(node)) {
                absences.remove(node);
                continue;
            }
            Duration unchanged = age(absences, node, ledger.connections.seqOf(node), now);
            if (contact.presence() == NodeConnection.Presence.SILENT) {
                if (unchanged.compareTo(settings.grace()) >= 0) {
                    changes.put(node, NodeConnection.Presence.LOST);
                }
            } else if (contact.server().equals(links.server())
                    ? unchanged.compareTo(settings.heartbeat()) >= 0
                    : unchanged.compareTo(patience) >= 0
                            && age(beats, contact.server(), ledger.servers.seqOf(contact.server()), now)
                                            .compareTo(patience)
                                    >= 0) {
                changes.put(node, NodeConnection.Presence.SILENT);
            }
        }
        ledger.servers.keys("").forEach(server -> age(beats, server, ledger.servers.seqOf(server), now));
        return changes;
    }

    /** How long an entry has been unchanged, not counting time before the store last recovered. */
    private Duration age(Map<String, Seen> known, String key, long seq, MonotonicTime now) {
        Seen seen = known.merge(key, new Seen(seq, now), (old, fresh) -> old.seq() == seq ? old : fresh);
        return now.since(seen.at().orLater(loop.availableSince().orEarlier(now)));
    }

    private boolean sweep(Ledger ledger, MonotonicTime now) {
        removeIf(ledger.tokens, token -> token.expires().plus(KEPT_EXPIRED).hasCome(now));
        removeIf(ledger.applicants, applicant -> applicant.expires().hasCome(now));
        removeIf(
                ledger.servers,
                beat -> new MonotonicTime(beat).plus(KEPT_EXPIRED).hasCome(now));
        beats.keySet().retainAll(Set.copyOf(ledger.servers.keys("")));
        absences.keySet().retainAll(Set.copyOf(ledger.connections.keys("")));
        FleetVault.dropUnused(ledger);
        ledger.dropDiscarded();
        return true;
    }

    private static <T> void removeIf(LedgerTable<T> table, Predicate<T> over) {
        table.keys("").stream()
                .filter(key -> table.find(key).filter(over).isPresent())
                .forEach(table::remove);
    }
}
