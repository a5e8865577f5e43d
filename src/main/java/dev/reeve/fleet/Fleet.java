package dev.reeve.fleet;

import dev.reeve.api.Oversight;
import dev.reeve.daemon.DaemonException;
import dev.reeve.daemon.Home;
import dev.reeve.fleet.ledger.Records;
import dev.reeve.fleet.store.Notifications;
import dev.reeve.fleet.store.StoreAddress;
import dev.reeve.lifecycle.Moment;
import dev.reeve.linux.Tasks;
import dev.reeve.manifest.FleetSettings;
import dev.reeve.manifest.ServerAddress;
import dev.reeve.server.trust.Authority;
import dev.reeve.server.trust.Credentials;
import dev.reeve.server.trust.Denial;
import dev.reeve.server.trust.Pass;
import dev.reeve.wire.Callee;
import dev.reeve.wire.Enrolment;
import dev.reeve.wire.Message;
import dev.reeve.wire.Pipe;
import dev.reeve.wire.Severed;
import java.io.IOException;
import java.security.cert.X509Certificate;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/** Wires a server's part in a fleet together, and says who may come in. Each way in throws {@link Denial} or {@link Severed}. */
public final class Fleet {
    private static final int UNAUTHORIZED = 401;
    private static final int FORBIDDEN = 403;

    /** What is done with a connection that has been let in. */
    public interface Visit {
        void over(Pipe pipe) throws IOException, InterruptedException;
    }

    /** Whether a server can do its part. */
    public enum Health {
        OK,
        STORE_UNAVAILABLE,
        STORE_TIMEOUT
    }

    private final Hub hub;
    private final Trust trust;
    private final Links links;
    private final Calls calls = new Calls();
    private final Enrolments enrolments;
    private final Operations operations;
    private final StoreProbe probe;

    /** {@code renewal} has the server take a certificate from a new authority. */
    public Fleet(Home home, StoreAddress address, FleetSettings settings, Tasks.Step renewal) {
        Credentials credentials = Credentials.of(home);
        hub = new Hub(address, settings.logLength());
        trust = new Trust(hub, credentials, renewal);
        FleetVault vault = new FleetVault(trust.sealer());
        links = new Links(hub, trust, vault, settings);
        enrolments = new Enrolments(hub, trust, settings);
        operations = new Operations(
                new Services(hub, trust, vault, new Reach(hub, trust, links, credentials), settings), enrolments);
        probe = new StoreProbe(hub, trust, links.server());
        hub.start(links);
        Notifications.listen(address, hub::nudge);
        Thread.ofVirtual().name("vigil").start(new Vigil(hub, trust, links, calls, settings));
    }

    /** That a store can be used, and holds no other host's fleet. It leaves a thread behind, so it is for a command. */
    public static void verify(Home home, StoreAddress address) throws IOException, InterruptedException {
        Hub hub = new Hub(address, FleetSettings.DEFAULT.logLength());
        hub.start(Hub.Observer.NOBODY);
        try {
            new Trust(hub, Credentials.of(home), () -> {}).current();
        } catch (Severed unusable) {
            throw new DaemonException("The server did not start: " + unusable.getMessage() + ".", unusable);
        }
    }

    static Instant instant(Moment moment) {
        return Instant.ofEpochMilli(moment.millis());
    }

    /** Asks the store now, and answers within seconds even if that hangs. */
    public Health health() throws InterruptedException {
        return probe.health();
    }

    public Enrolment.Answer join(Enrolment request, String from) throws IOException, InterruptedException {
        return enrolments.join(request, from);
    }

    public Visit link(Optional<X509Certificate> shown, String from, ServerAddress here)
            throws IOException, InterruptedException {
        Authority.Holder node = holder(shown)
                .filter(holder -> !holder.isServer())
                .orElseThrow(() ->
                        new Denial(UNAUTHORIZED, "unknown_node", "The fleet did not issue this node's certificate."));
        hub.peek((ledger, _) -> {
            if (ledger.dismissed.find(node.id()).isPresent()) {
                throw new Denial(FORBIDDEN, Message.REVOKED, "The fleet has revoked this node.");
            }
            return ledger.nodes
                    .find(node.node())
                    .filter(known -> known.id().equals(node.id()))
                    .orElseThrow(() -> new Denial(UNAUTHORIZED, "unknown_node", "The fleet does not know this node."));
        });
        return pipe -> links.serve(node, pipe, from, here);
    }

    /** For another server, a channel to a node that is connected to this one. */
    public Visit relay(Optional<X509Certificate> shown, String node) throws IOException, InterruptedException {
        if (holder(shown).filter(Authority.Holder::isServer).isEmpty()) {
            throw new Denial(FORBIDDEN, "not_a_server", "This route is for the fleet's servers.");
        }
        Pipe channel = links.open(node).orElseThrow(() -> new Severed("it is not connected", null));
        return pipe -> pipe.splice(channel);
    }

    /** Whoever has a server's own key is an administrator, and needs no credential. */
    public Visit call(Optional<X509Certificate> shown, Supplier<String> credential)
            throws IOException, InterruptedException {
        List<String> pins = trust.pins(trust.current());
        Operator who =
                holder(shown).filter(Authority.Holder::isServer).isPresent() ? Operator.HOST : owner(credential.get());
        return pipe -> calls.during(
                who,
                pipe,
                () -> Callee.serve(pipe, (envelope, caller) -> {
                    caller.trust(pins);
                    return operations.answer(who, envelope.ask(), caller);
                }));
    }

    public Oversight oversight(String credential) throws IOException, InterruptedException {
        return new FleetOversight(
                operations,
                calls,
                () -> owner(credential),
                new Oversight.Scope(true, owner(credential).readOnly()));
    }

    private Operator owner(String text) throws IOException, InterruptedException {
        Denial unknown = new Denial(
                UNAUTHORIZED,
                "unknown_credential",
                "The fleet does not know this credential. It may have been revoked.");
        Pass pass = Pass.read(text).orElseThrow(() -> unknown);
        return hub.peek((ledger, now) -> {
            Records.Credential credential = ledger.credentials
                    .find(pass.id())
                    .filter(known -> pass.matches(known.digest()))
                    .orElseThrow(() -> unknown);
            if (credential.expires().hasCome(now)) {
                throw new Denial(
                        UNAUTHORIZED,
                        "expired_credential",
                        "This credential expired at " + instant(credential.expires()) + ".");
            }
            return new Operator(credential.name(), pass.id(), credential.readOnly());
        });
    }

    private Optional<Authority.Holder> holder(Optional<X509Certificate> shown)
            throws IOException, InterruptedException {
        Optional<Authority.Holder> holder = shown.isEmpty() ? Optional.empty() : trust.holderOf(shown.get());
        if (holder.isPresent() && holder.get().expires().isBefore(Instant.now())) {
            throw new Denial(
                    UNAUTHORIZED,
                    "expired_certificate",
                    "The certificate expired at " + holder.get().expires() + ".");
        }
        return holder;
    }
}
