package dev.reeve.server.fleet;

import static java.util.Objects.requireNonNull;

import dev.reeve.api.request.Caller;
import dev.reeve.api.request.RequestHandler;
import dev.reeve.api.request.Right;
import dev.reeve.api.wire.DuplexStream;
import dev.reeve.api.wire.EnrolmentRequest;
import dev.reeve.api.wire.ServerCall;
import dev.reeve.base.concurrent.BackgroundTasks;
import dev.reeve.base.error.ConnectionLostException;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.tls.BearerToken;
import dev.reeve.base.tls.CertificateAuthority;
import dev.reeve.core.lifecycle.MonotonicTime;
import dev.reeve.host.daemon.ReeveHome;
import dev.reeve.manifest.ServerAddress;
import dev.reeve.manifest.settings.FleetSettings;
import dev.reeve.server.fleet.ledger.LedgerRecords;
import dev.reeve.server.fleet.store.CommitListener;
import dev.reeve.server.fleet.store.StoreAddress;
import dev.reeve.server.trust.ServerKeyStore;
import java.io.IOException;
import java.security.cert.X509Certificate;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * Wires a server's part in a fleet together, and authenticates its connections. Each entry point may throw {@link
 * RefusedException} or {@link ConnectionLostException}.
 */
public final class Fleet {

    /** Serves a connection that has been authenticated. */
    public interface ConnectionHandler {
        void serve(DuplexStream pipe) throws IOException, InterruptedException;
    }

    /** Whether a server can use its store. */
    public enum Health {
        OK,
        STORE_UNAVAILABLE,
        STORE_TIMEOUT
    }

    /** A caller, and the id of their credential. That is empty for a server's own host. */
    private record Login(Caller caller, String credential) {
        static final Login HOST = new Login(new Caller("(host)", Right.ADMINISTER), "");
    }

    private final LedgerLoop loop;
    private final FleetAuthority trust;
    private final ConnectedNodes links;
    private final ActiveCalls calls = new ActiveCalls();
    private final EnrolmentOperations enrolments;
    private final FleetHandler handler;
    private final StoreProbe probe;

    /** {@code renewal} makes the server get a certificate from a new authority. */
    public Fleet(ReeveHome home, StoreAddress address, FleetSettings settings, BackgroundTasks.Step renewal) {
        ServerKeyStore credentials = ServerKeyStore.of(home);
        loop = new LedgerLoop(address, settings.logLength());
        trust = new FleetAuthority(loop, credentials, renewal);
        FleetVault vault = new FleetVault(trust.cipher());
        links = new ConnectedNodes(loop, trust, vault, settings);
        enrolments = new EnrolmentOperations(loop, trust, settings);
        handler = new FleetHandler(loop, trust, vault, new NodeCaller(loop, trust, links, credentials), settings);
        probe = new StoreProbe(loop, trust, links.server());
        loop.start(links);
        CommitListener.listen(address, loop::notifyCommit);
        Thread.ofVirtual().name("heartbeat-monitor").start(new HeartbeatMonitor(loop, trust, links, calls, settings));
    }

    /**
     * Checks that a store is usable, and does not hold another fleet. It leaves a thread running, so only a command may
     * call it.
     */
    public static void verify(ReeveHome home, StoreAddress address) throws IOException, InterruptedException {
        LedgerLoop loop = new LedgerLoop(address, FleetSettings.DEFAULT.logLength());
        loop.start(LedgerLoop.Observer.NONE);
        try {
            new FleetAuthority(loop, ServerKeyStore.of(home), () -> {}).current();
        } catch (ConnectionLostException unusable) {
            throw new RefusedException(
                    ErrorCode.DAEMON_FAILED, "The server did not start: " + unusable.getMessage() + ".", unusable);
        }
    }

    static Instant instant(MonotonicTime moment) {
        return Instant.ofEpochMilli(moment.millis());
    }

    /** Queries the store now, and returns within seconds even if the store hangs. */
    public Health health() throws InterruptedException {
        return probe.health();
    }

    public EnrolmentRequest.Answer join(EnrolmentRequest request, String from)
            throws IOException, InterruptedException {
        return enrolments.join(request, from);
    }

    public ConnectionHandler link(Optional<X509Certificate> shown, String from, ServerAddress here)
            throws IOException, InterruptedException {
        CertificateAuthority.Subject node = holder(shown)
                .filter(holder -> !holder.isServer())
                .orElseThrow(() -> new RefusedException(
                        ErrorCode.UNKNOWN_NODE, "The fleet did not issue this node's certificate."));
        loop.peek((ledger, _) -> {
            if (ledger.revokedIds.find(node.id()).isPresent()) {
                throw new RefusedException(ErrorCode.REVOKED, "The fleet has revoked this node.");
            }
            return ledger.nodes
                    .find(node.node())
                    .filter(known -> known.id().equals(node.id()))
                    .orElseThrow(
                            () -> new RefusedException(ErrorCode.UNKNOWN_NODE, "The fleet does not know this node."));
        });
        return pipe -> links.serve(node, pipe, from, here);
    }

    /** Gives another server a channel to a node that is connected to this one. */
    public ConnectionHandler relay(Optional<X509Certificate> shown, String node)
            throws IOException, InterruptedException {
        if (holder(shown).filter(CertificateAuthority.Subject::isServer).isEmpty()) {
            throw new RefusedException(ErrorCode.NOT_A_SERVER, "This route is for the fleet's servers.");
        }
        DuplexStream channel =
                links.open(node).orElseThrow(() -> new ConnectionLostException("it is not connected", null));
        return pipe -> pipe.splice(channel);
    }

    /** A caller with a server's key is an administrator, and needs no credential. */
    public ConnectionHandler call(Optional<X509Certificate> shown, Supplier<String> credential)
            throws IOException, InterruptedException {
        List<String> pins = trust.pins(trust.current());
        Login login =
                holder(shown).filter(CertificateAuthority.Subject::isServer).isPresent()
                        ? Login.HOST
                        : logIn(credential.get());
        RequestHandler guarded = handler.forCaller(login.caller());
        return pipe -> calls.during(login.credential(), pipe::close, () -> {
            ServerCall.serve(pipe, pins, (request, _, call) -> guarded.answer(request, call));
            return true;
        });
    }

    /** For REST and GraphQL. The credential is checked now, and again for each request. */
    public RequestHandler handlerFor(String credential) throws IOException, InterruptedException {
        Login _ = logIn(credential);
        return (request, call) -> {
            try {
                Login login = logIn(credential);
                return calls.during(
                        login.credential(),
                        Thread.currentThread()::interrupt,
                        () -> handler.forCaller(login.caller()).answer(request, call));
            } catch (RefusedException refused) {
                throw refused.code().deniesAccess()
                        ? new RefusedException(ErrorCode.FORBIDDEN, requireNonNull(refused.getMessage()))
                        : refused;
            } catch (ConnectionLostException outage) {
                throw new RefusedException(ErrorCode.UNAVAILABLE, outage.getMessage() + ".");
            }
        };
    }

    private Login logIn(String text) throws IOException, InterruptedException {
        RefusedException unknown = new RefusedException(
                ErrorCode.UNKNOWN_CREDENTIAL, "The fleet does not know this credential. It may have been revoked.");
        BearerToken token = BearerToken.read(text).orElseThrow(() -> unknown);
        return loop.peek((ledger, now) -> {
            LedgerRecords.Credential credential = ledger.credentials
                    .find(token.id())
                    .filter(known -> token.matches(known.digest()))
                    .orElseThrow(() -> unknown);
            if (credential.expires().hasCome(now)) {
                throw new RefusedException(
                        ErrorCode.EXPIRED_CREDENTIAL,
                        "This credential expired at " + instant(credential.expires()) + ".");
            }
            return new Login(
                    new Caller(credential.name(), credential.readOnly() ? Right.READ : Right.ADMINISTER), token.id());
        });
    }

    private Optional<CertificateAuthority.Subject> holder(Optional<X509Certificate> shown)
            throws IOException, InterruptedException {
        Optional<CertificateAuthority.Subject> holder =
                shown.isEmpty() ? Optional.empty() : trust.holderOf(shown.get());
        if (holder.isPresent() && holder.get().expires().isBefore(Instant.now())) {
            throw new RefusedException(
                    ErrorCode.EXPIRED_CERTIFICATE,
                    "The certificate expired at " + holder.get().expires() + ".");
        }
        return holder;
    }
}
