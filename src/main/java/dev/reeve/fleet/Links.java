package dev.reeve.fleet;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.fleet.ledger.Contact;
import dev.reeve.fleet.ledger.Ledger;
import dev.reeve.manifest.FleetSettings;
import dev.reeve.manifest.ServerAddress;
import dev.reeve.server.trust.Authority;
import dev.reeve.server.trust.Pass;
import dev.reeve.wire.Link;
import dev.reeve.wire.Pipe;
import java.io.IOException;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** The nodes that are connected to this server. */
final class Links implements Hub.Observer {
    private final Hub hub;
    private final Trust trust;
    private final FleetVault vault;
    private final FleetSettings settings;
    private final String server = Pass.newId();
    private final Map<String, NodeSession> sessions = new ConcurrentHashMap<>();

    Links(Hub hub, Trust trust, FleetVault vault, FleetSettings settings) {
        this.hub = hub;
        this.trust = trust;
        this.vault = vault;
        this.settings = settings;
    }

    /** Tells this process from the fleet's other servers, and from its own past. */
    String server() {
        return server;
    }

    void serve(Authority.Holder node, Pipe pipe, String from, ServerAddress here)
            throws IOException, InterruptedException {
        Ingestion ingestion = new Ingestion(node.node(), node.id(), Pass.newId());
        NodeSession session = new NodeSession(hub, trust, vault, settings, node, ingestion, new Link(pipe, null));
        try {
            session.run(
                    (facts, now) -> new Contact(
                            ingestion.link(),
                            server,
                            requireNonNullElse(settings.address(), here).toString(),
                            from,
                            facts,
                            Contact.Presence.HEARD,
                            now),
                    () -> Optional.ofNullable(sessions.put(node.node(), session))
                            .ifPresent(NodeSession::close));
        } finally {
            sessions.remove(node.node(), session);
        }
    }

    boolean has(String node) {
        return sessions.containsKey(node);
    }

    boolean isEmpty() {
        return sessions.isEmpty();
    }

    Optional<Pipe> open(String node) {
        return Optional.ofNullable(sessions.get(node)).flatMap(NodeSession::open);
    }

    void dropSilent() {
        sessions.values().stream().filter(NodeSession::isSilent).forEach(NodeSession::close);
    }

    @Override
    public void stirred(Ledger ledger, Set<String> nodes) {
        nodes.forEach(node -> Optional.ofNullable(sessions.get(node)).ifPresent(session -> session.stir(ledger)));
    }

    /** So that they try a server which still has its store. */
    @Override
    public void disrupted() {
        sessions.values().forEach(NodeSession::close);
    }
}
