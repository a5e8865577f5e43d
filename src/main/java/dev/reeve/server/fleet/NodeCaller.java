package dev.reeve.server.fleet;

import static java.util.Objects.requireNonNull;

import dev.reeve.api.request.CallContext;
import dev.reeve.api.request.Caller;
import dev.reeve.api.request.Request;
import dev.reeve.api.wire.ClientCall;
import dev.reeve.api.wire.DuplexStream;
import dev.reeve.api.wire.ServerDialer;
import dev.reeve.base.error.ConnectionLostException;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.tls.PinnedTrustManager;
import dev.reeve.core.lifecycle.MonotonicTime;
import dev.reeve.manifest.ServerAddress;
import dev.reeve.server.fleet.ledger.NodeConnection;
import dev.reeve.server.trust.ServerKeyStore;
import java.io.IOException;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/** Calls nodes over their own links: directly, or through the server that has the link. */
final class NodeCaller {
    private static final Duration CALL_ALL_TIMEOUT = Duration.ofSeconds(3);

    /** {@code failures} has the reason for each node that gave no answer. */
    record Answers<T>(Map<String, T> given, Map<String, String> failures) {}

    private record CachedDialer(String identity, PinnedTrustManager pin, ServerDialer dialer) {}

    private final LedgerLoop loop;
    private final FleetAuthority trust;
    private final ConnectedNodes links;
    private final ServerKeyStore credentials;
    private volatile @Nullable CachedDialer cached;

    NodeCaller(LedgerLoop loop, FleetAuthority trust, ConnectedNodes links, ServerKeyStore credentials) {
        this.loop = loop;
        this.trust = trust;
        this.links = links;
        this.credentials = credentials;
    }

    <T> T call(String node, Request<T> request, Caller who) throws IOException, InterruptedException {
        return call(node, request, who, CallContext.silent());
    }

    <T> T call(String node, Request<T> request, Caller who, CallContext call) throws IOException, InterruptedException {
        DuplexStream pipe = open(node);
        try {
            return ClientCall.call(pipe, request, who.user(), call, _ -> {});
        } catch (ConnectionLostException cut) {
            throw new RefusedException(ErrorCode.UNAVAILABLE, "The connection to the node " + node + " was cut.");
        }
    }

    /** Sends one request to many nodes at once. A slow node delays the result only briefly. */
    <T> Answers<T> callAll(Collection<String> nodes, Request<T> request, Caller who) throws InterruptedException {
        Map<String, Future<T>> asked = new TreeMap<>();
        Answers<T> answers = new Answers<>(new TreeMap<>(), new TreeMap<>());
        MonotonicTime deadline = LedgerLoop.now().plus(CALL_ALL_TIMEOUT);
        try {
            for (String node : nodes) {
                FutureTask<T> task = new FutureTask<>(() -> call(node, request, who));
                asked.put(node, task);
                Thread.startVirtualThread(task);
            }
            for (Map.Entry<String, Future<T>> each : asked.entrySet()) {
                try {
                    answers.given()
                            .put(
                                    each.getKey(),
                                    each.getValue()
                                            .get(
                                                    deadline.since(LedgerLoop.now())
                                                            .toMillis(),
                                                    TimeUnit.MILLISECONDS));
                } catch (TimeoutException late) {
                    answers.failures().put(each.getKey(), "The node " + each.getKey() + " does not answer.");
                } catch (ExecutionException failed) {
                    answers.failures()
                            .put(
                                    each.getKey(),
                                    String.valueOf(
                                            requireNonNull(failed.getCause()).getMessage()));
                }
            }
            return answers;
        } finally {
            asked.values().forEach(task -> task.cancel(true));
        }
    }

    private DuplexStream open(String node) throws IOException, InterruptedException {
        Optional<DuplexStream> own = links.open(node);
        if (own.isPresent()) {
            return own.get();
        }
        if (loop.peek((ledger, _) -> ledger.isRevoked(node))) {
            throw new RefusedException(
                    ErrorCode.CONFLICT,
                    "The node " + node + " is revoked. `reeve node rm --forget-volumes " + node
                            + "` gives up what it has.");
        }
        RefusedException away = new RefusedException(ErrorCode.UNAVAILABLE, "The node " + node + " is out of contact.");
        NodeConnection contact = loop.peek(
                        (ledger, _) -> ledger.connections.find(node).filter(_ -> ledger.isConnected(node)))
                .filter(known -> !known.server().equals(links.server()))
                .orElseThrow(() -> away);
        try {
            return dialer().open(ServerAddress.parse(contact.via()), ServerDialer.RELAY + node)
                    .pipe();
        } catch (IOException | RefusedException failure) {
            throw new RefusedException(
                    ErrorCode.UNAVAILABLE,
                    "The node " + node + " cannot be reached through its server, " + contact.via() + ": "
                            + (failure instanceof IOException io
                                    ? ServerDialer.reason(io) + "."
                                    : failure.getMessage()));
        }
    }

    private ServerDialer dialer() throws IOException, InterruptedException {
        List<String> authorities = loop.peek((ledger, _) -> trust.pins(FleetAuthority.in(ledger)));
        PinnedTrustManager pin = new PinnedTrustManager(authorities);
        String identity = credentials.clientIdentity();
        CachedDialer known = cached;
        if (known == null || !known.identity().equals(identity) || !known.pin().equals(pin)) {
            known = new CachedDialer(identity, pin, new ServerDialer(pin, identity, null));
            cached = known;
        }
        return known.dialer();
    }
}
