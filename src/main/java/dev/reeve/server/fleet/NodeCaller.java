package dev.reeve.server.fleet;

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
import dev.reeve.manifest.ServerAddress;
import dev.reeve.server.fleet.ledger.NodeConnection;
import dev.reeve.server.trust.ServerKeyStore;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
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
    private final ServerKeyStore keyStore;
    private final ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor();
    private volatile @Nullable CachedDialer cached;

    NodeCaller(LedgerLoop loop, FleetAuthority trust, ConnectedNodes links, ServerKeyStore keyStore) {
        this.loop = loop;
        this.trust = trust;
        this.links = links;
        this.keyStore = keyStore;
    }

    <T> T call(String node, Request<T> request, Caller caller, CallContext call)
            throws IOException, InterruptedException {
        DuplexStream pipe = open(node);
        try {
            return ClientCall.call(pipe, request, caller.user(), call, _ -> {});
        } catch (ConnectionLostException cut) {
            throw new RefusedException(ErrorCode.UNAVAILABLE, "The connection to the node " + node + " was cut.");
        }
    }

    /** Sends one request to many nodes at once. A slow node delays the result only briefly. */
    <T> Answers<T> callAll(Collection<String> nodes, Request<T> request, Caller caller) throws InterruptedException {
        List<String> names = List.copyOf(nodes);
        List<Callable<T>> calls = new ArrayList<>();
        names.forEach(node -> calls.add(() -> call(node, request, caller, CallContext.silent())));
        List<Future<T>> results = threads.invokeAll(calls, CALL_ALL_TIMEOUT.toMillis(), TimeUnit.MILLISECONDS);
        Map<String, T> given = new TreeMap<>();
        Map<String, String> failures = new TreeMap<>();
        for (int i = 0; i < names.size(); i++) {
            String node = names.get(i);
            Future<T> result = results.get(i);
            switch (result.state()) {
                case SUCCESS -> given.put(node, result.resultNow());
                case FAILED ->
                    failures.put(node, String.valueOf(result.exceptionNow().getMessage()));
                case RUNNING, CANCELLED -> failures.put(node, "The node " + node + " does not answer.");
            }
        }
        return new Answers<>(given, failures);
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
        NodeConnection connection = loop.peek(
                        (ledger, _) -> ledger.connections.find(node).filter(_ -> ledger.isConnected(node)))
                .filter(known -> !known.server().equals(links.server()))
                .orElseThrow(() -> away);
        try {
            return dialer().open(ServerAddress.parse(connection.via()), ServerDialer.RELAY + node)
                    .pipe();
        } catch (IOException | RefusedException failure) {
            String reason = failure instanceof IOException io ? ServerDialer.reason(io) + "." : failure.getMessage();
            throw new RefusedException(
                    ErrorCode.UNAVAILABLE,
                    "The node " + node + " cannot be reached through its server, " + connection.via() + ": " + reason);
        }
    }

    private ServerDialer dialer() throws IOException, InterruptedException {
        List<String> authorities = loop.peek((ledger, _) -> trust.pins(FleetAuthority.in(ledger)));
        PinnedTrustManager pin = new PinnedTrustManager(authorities);
        String identity = keyStore.clientIdentity();
        CachedDialer known = cached;
        if (known == null || !known.identity().equals(identity) || !known.pin().equals(pin)) {
            known = new CachedDialer(identity, pin, new ServerDialer(pin, identity, null));
            cached = known;
        }
        return known.dialer();
    }
}
