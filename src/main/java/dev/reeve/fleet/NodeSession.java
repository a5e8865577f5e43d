package dev.reeve.fleet;

import dev.reeve.fleet.ledger.Contact;
import dev.reeve.fleet.ledger.Enrolled;
import dev.reeve.fleet.ledger.Ledger;
import dev.reeve.lifecycle.Moment;
import dev.reeve.lifecycle.RefusedException;
import dev.reeve.manifest.FleetSettings;
import dev.reeve.manifest.spec.InvalidValueException;
import dev.reeve.server.trust.Authority;
import dev.reeve.wire.Link;
import dev.reeve.wire.Message;
import dev.reeve.wire.Pipe;
import dev.reeve.wire.Severed;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiFunction;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A server's end of one node's link. One thread hears the node, and another tells it. */
final class NodeSession {
    private static final Logger LOG = LoggerFactory.getLogger(NodeSession.class);
    private static final Duration HELLO_PATIENCE = Duration.ofSeconds(20);

    private final Hub hub;
    private final Trust trust;
    private final FleetVault vault;
    private final FleetSettings settings;
    private final Ingestion ingestion;
    private final Link link;
    private final Semaphore stirs = new Semaphore(1);
    private final AtomicBoolean resync = new AtomicBoolean();
    private final AtomicBoolean renewing = new AtomicBoolean();
    private volatile Authority.Holder certificate;

    /** Since when it has been waited for; never, while what it said is being stored. */
    private volatile Moment quietSince = Moment.NEVER;

    NodeSession(
            Hub hub,
            Trust trust,
            FleetVault vault,
            FleetSettings settings,
            Authority.Holder certificate,
            Ingestion ingestion,
            Link link) {
        this.hub = hub;
        this.trust = trust;
        this.vault = vault;
        this.settings = settings;
        this.certificate = certificate;
        this.ingestion = ingestion;
        this.link = link;
    }

    /** Until the link ends. {@code greeted} is called once the fleet knows of it. */
    void run(BiFunction<Message.Facts, Moment, Contact> contact, Runnable greeted)
            throws IOException, InterruptedException {
        try (link) {
            CompletableFuture<Void> deadline = CompletableFuture.runAsync(
                    link::close, CompletableFuture.delayedExecutor(HELLO_PATIENCE.toMillis(), TimeUnit.MILLISECONDS));
            Message first = link.receive();
            deadline.cancel(false);
            if (!(first instanceof Message.Hello hello) || hello.protocol() != Message.PROTOCOL) {
                throw new InvalidValueException("It does not speak protocol " + Message.PROTOCOL + ".");
            }
            long eventCursor =
                    hub.change((ledger, now) -> ingestion.greet(ledger, contact.apply(hello.facts(), now), now));
            greeted.run();
            link.send(new Message.Welcome(settings.heartbeat(), eventCursor));
            Thread.startVirtualThread(() -> tell(new Courier(certificate.node(), hello.cursor(), trust, settings)));
            while (true) {
                quietSince = Hub.now();
                Message message = link.receive();
                quietSince = Moment.NEVER;
                hear(message);
            }
        } catch (InvalidValueException | RefusedException invalid) {
            LOG.warn("hung up on the node {}: {}", certificate.node(), invalid.getMessage());
        } finally {
            stirs.release();
        }
    }

    private void hear(Message message) throws IOException, InterruptedException {
        switch (message) {
            case Message.Changed(Message.Facts facts) ->
                hub.change((ledger, now) -> ingestion.update(ledger, facts, now));
            case Message.Reports reports -> {
                Moment received = Hub.now();
                hub.change((ledger, _) -> ingestion.take(ledger, reports, received));
            }
            case Message.Resync _ -> {
                resync.set(true);
                stirs.release();
            }
            case Message.Offered(String key) -> renew(key);
            case Message.Beat _ -> {}
            case Message.Hello _, Message.Welcome _, Message.Renew _, Message.Certified _, Message.Delivery _ ->
                throw new InvalidValueException("It said what is not for a node to say now.");
        }
    }

    private void renew(String key) throws IOException, InterruptedException {
        if (!renewing.get()) {
            throw new InvalidValueException("It offered a key unasked.");
        }
        Moment expires = Hub.now().plus(settings.certificateLifetime());
        Enrolled node = hub.change((ledger, _) -> ingestion.certified(ledger, expires));
        String signer = trust.pins(trust.current()).getLast();
        link.send(new Message.Certified(trust.certify(node, key, settings.certificateLifetime())));
        certificate = new Authority.Holder(node.name(), node.id(), Fleet.instant(expires), signer);
        renewing.set(false);
    }

    private void tell(Courier courier) {
        try (link) {
            for (Moment beatAt = Hub.now(); !link.isClosed(); ) {
                boolean _ = stirs.tryAcquire(beatAt.since(Hub.now()).toMillis(), TimeUnit.MILLISECONDS);
                stirs.drainPermits();
                boolean whole = resync.getAndSet(false);
                Optional<Courier.Parcel> parcel = hub.peek((ledger, now) -> {
                    ingestion.expectCurrent(ledger);
                    return courier.next(ledger, whole, now);
                });
                if (parcel.isPresent() || beatAt.hasCome(Hub.now())) {
                    link.send(parcel.isPresent() ? parcel.get().unsealed(vault) : new Message.Beat());
                    beatAt = Hub.now().plus(settings.heartbeat());
                }
                if (isDueForRenewal(courier.signer()) && !renewing.getAndSet(true)) {
                    link.send(new Message.Renew());
                }
            }
        } catch (IOException | InterruptedException | RefusedException | Severed over) {
            LOG.debug("the link to {} has ended", certificate.node(), over);
        } catch (RuntimeException bug) {
            LOG.error("hung up on the node {} after a failure", certificate.node(), bug);
        }
    }

    /** At half its life, by the server's clock. One from a longer lifetime than is set now is replaced too. */
    private boolean isDueForRenewal(String signer) {
        Duration left = Duration.between(Instant.now(), certificate.expires());
        Duration lifetime = settings.certificateLifetime();
        return !certificate.authority().equals(signer)
                || left.compareTo(lifetime.dividedBy(2)) < 0
                || left.compareTo(lifetime.multipliedBy(2)) > 0;
    }

    /** On the hub's thread. */
    void stir(Ledger ledger) {
        if (ingestion.isCurrent(ledger)) {
            stirs.release();
        } else {
            close();
        }
    }

    Optional<Pipe> open() {
        try {
            return Optional.of(link.open());
        } catch (IOException closedOrFull) {
            return Optional.empty();
        }
    }

    boolean isSilent() {
        Moment since = quietSince;
        return !since.equals(Moment.NEVER)
                && since.plus(FleetSettings.patience(settings.heartbeat())).hasCome(Hub.now());
    }

    void close() {
        link.close();
    }
}
