package dev.reeve.fleet;

import static java.util.Objects.requireNonNull;

import dev.reeve.fleet.ledger.Contact;
import dev.reeve.lifecycle.Moment;
import dev.reeve.lifecycle.RefusedException;
import dev.reeve.manifest.ServerAddress;
import dev.reeve.server.trust.Credentials;
import dev.reeve.server.trust.Denial;
import dev.reeve.server.trust.Pin;
import dev.reeve.wire.Ask;
import dev.reeve.wire.Calling;
import dev.reeve.wire.Party;
import dev.reeve.wire.Pipe;
import dev.reeve.wire.ServerDialer;
import dev.reeve.wire.Severed;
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
final class Reach {
    private static final Duration PATIENCE = Duration.ofSeconds(3);

    /** {@code failures} say why the other nodes gave none. */
    record Answers<T>(Map<String, T> given, Map<String, String> failures) {}

    private record Kept(String identity, Pin pin, ServerDialer dialer) {}

    private final Hub hub;
    private final Trust trust;
    private final Links links;
    private final Credentials credentials;
    private volatile @Nullable Kept kept;

    Reach(Hub hub, Trust trust, Links links, Credentials credentials) {
        this.hub = hub;
        this.trust = trust;
        this.links = links;
        this.credentials = credentials;
    }

    <T> T call(String node, Ask ask, Operator who, Party party, Class<T> answer)
            throws IOException, InterruptedException {
        Pipe pipe = open(node);
        try {
            return Calling.call(pipe, ask, who.name(), party, _ -> {}, answer);
        } catch (Severed cut) {
            throw new RefusedException(
                    RefusedException.Kind.UNAVAILABLE, "The connection to the node " + node + " was cut.");
        }
    }

    /** A question to many at once. None that is slow holds up the answer for long. */
    <T> Answers<T> ask(Collection<String> nodes, Ask ask, Operator who, Class<T> answer) throws InterruptedException {
        Map<String, Future<T>> asked = new TreeMap<>();
        Answers<T> answers = new Answers<>(new TreeMap<>(), new TreeMap<>());
        Moment deadline = Hub.now().plus(PATIENCE);
        try {
            for (String node : nodes) {
                FutureTask<T> task = new FutureTask<>(() -> call(node, ask, who, Party.NOBODY, answer));
                asked.put(node, task);
                Thread.startVirtualThread(task);
            }
            for (Map.Entry<String, Future<T>> each : asked.entrySet()) {
                try {
                    answers.given()
                            .put(
                                    each.getKey(),
                                    each.getValue()
                                            .get(deadline.since(Hub.now()).toMillis(), TimeUnit.MILLISECONDS));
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

    private Pipe open(String node) throws IOException, InterruptedException {
        Optional<Pipe> own = links.open(node);
        if (own.isPresent()) {
            return own.get();
        }
        if (hub.peek((ledger, _) -> ledger.isRevoked(node))) {
            throw new RefusedException(
                    RefusedException.Kind.CONFLICT,
                    "The node " + node + " is revoked. `reeve node rm --forget-volumes " + node
                            + "` gives up what it has.");
        }
        RefusedException away =
                new RefusedException(RefusedException.Kind.UNAVAILABLE, "The node " + node + " is out of contact.");
        Contact contact = hub.peek((ledger, _) -> ledger.contacts.find(node).filter(_ -> ledger.isHeard(node)))
                .filter(known -> !known.server().equals(links.server()))
                .orElseThrow(() -> away);
        try {
            return dialer().open(ServerAddress.parse(contact.via()), ServerDialer.RELAY + node)
                    .pipe();
        } catch (IOException | Denial failure) {
            throw new RefusedException(
                    RefusedException.Kind.UNAVAILABLE,
                    "The node " + node + " cannot be reached through its server, " + contact.via() + ": "
                            + (failure instanceof IOException io
                                    ? ServerDialer.reason(io) + "."
                                    : failure.getMessage()));
        }
    }

    private ServerDialer dialer() throws IOException, InterruptedException {
        List<String> authorities = hub.peek((ledger, _) -> trust.pins(Trust.in(ledger)));
        Pin pin = new Pin(authorities);
        String identity = credentials.asCaller();
        Kept known = kept;
        if (known == null || !known.identity().equals(identity) || !known.pin().equals(pin)) {
            known = new Kept(identity, pin, new ServerDialer(pin, identity, null));
            kept = known;
        }
        return known.dialer();
    }
}
