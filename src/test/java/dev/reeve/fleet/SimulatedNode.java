package dev.reeve.fleet;

import dev.reeve.api.Event;
import dev.reeve.lifecycle.InstanceId;
import dev.reeve.lifecycle.Moment;
import dev.reeve.lifecycle.Order;
import dev.reeve.linux.Self;
import dev.reeve.manifest.ServerAddress;
import dev.reeve.manifest.spec.Allowance;
import dev.reeve.manifest.spec.Subnet;
import dev.reeve.placement.Offer;
import dev.reeve.wire.Assignment;
import dev.reeve.wire.Link;
import dev.reeve.wire.Message;
import dev.reeve.wire.Pipe;
import dev.reeve.wire.ServerDialer;
import dev.reeve.wire.Standing;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;

/** A node that speaks the real protocol over mTLS, and runs nothing. */
public final class SimulatedNode implements AutoCloseable {
    public static final long MEMORY_BYTES = 8L << 30;
    private static final Offer OFFER = new Offer("amd64", Map.of(), Allowance.CLOSED, "nobody", MEMORY_BYTES, 0, 0);
    private static final Message.Facts FACTS =
            new Message.Facts("simulated", OFFER, null, "127.0.0.1", 44_443, "", "", List.of());

    private final ServerDialer dialer;
    private final Map<InstanceId, Assignment> held = new ConcurrentHashMap<>();
    private final Map<InstanceId, Standing> said = new ConcurrentHashMap<>();
    private Consumer<Message.Delivery> observer = _ -> {};
    private volatile Message.Cursor cursor = Message.Cursor.NONE;
    private volatile Link link;
    private CompletableFuture<Void> ended;
    private Subnet subnet;

    SimulatedNode(ServerDialer dialer) {
        this.dialer = dialer;
    }

    /** Before it connects. The observer is called on the link's thread. */
    public SimulatedNode observed(Consumer<Message.Delivery> given) {
        observer = given;
        return this;
    }

    /** Returns when it has had its first delivery. */
    public Message.Delivery connect(ServerAddress server) throws IOException, InterruptedException {
        close();
        Link opened = new Link(dialer.open(server, ServerDialer.LINK).pipe(), Pipe::close);
        link = opened;
        opened.send(new Message.Hello(Message.PROTOCOL, cursor, FACTS));
        opened.receive();
        Message.Delivery first = (Message.Delivery) opened.receive();
        take(first);
        if (!said.isEmpty()) {
            say(List.copyOf(said.values()), List.of(), 0);
        }
        ended = CompletableFuture.runAsync(() -> hear(opened), Thread::startVirtualThread);
        return first;
    }

    private void hear(Link opened) {
        try (opened) {
            while (true) {
                if (opened.receive() instanceof Message.Delivery delivery) {
                    take(delivery);
                } else {
                    opened.send(new Message.Beat());
                }
            }
        } catch (IOException | InterruptedException over) {
            // Whoever wants it back connects it again.
        }
    }

    private void take(Message.Delivery delivery) throws IOException, InterruptedException {
        if (delivery.whole()) {
            held.clear();
        }
        subnet = delivery.terms() == null ? subnet : delivery.terms().subnet();
        delivery.withdrawn().forEach(held::remove);
        delivery.assignments().forEach(given -> held.put(given.id(), given));
        said.keySet().retainAll(held.keySet());
        cursor = delivery.cursor();
        observer.accept(delivery);
        if (held.values().stream().mapToLong(Assignment::digest).sum() != delivery.digest()) {
            link.send(new Message.Resync());
        }
        Moment now = new Moment(Self.monotonicMillis());
        List<Standing> answers = delivery.assignments().stream()
                .map(given -> said.compute(given.id(), (_, before) -> Obedience.answer(given, before, subnet, now)))
                .toList();
        if (!answers.isEmpty()) {
            link.send(new Message.Reports(now, answers, List.of(), 0));
        }
    }

    public void say(List<Standing> standings, List<Event> events, long eventCursor)
            throws IOException, InterruptedException {
        link.send(new Message.Reports(new Moment(Self.monotonicMillis()), standings, events, eventCursor));
    }

    /** Each as {@code PROJECT.SERVICE.REPLICA}. */
    public List<String> running() {
        return held.values().stream()
                .filter(given -> given.order() == Order.RUN)
                .map(given -> given.id().toString())
                .sorted()
                .toList();
    }

    public Map<InstanceId, Assignment> held() {
        return held;
    }

    public Map<InstanceId, Standing> said() {
        return said;
    }

    public Message.Cursor cursor() {
        return cursor;
    }

    public void rewind(Message.Cursor earlier) {
        cursor = earlier;
    }

    public boolean isConnected() {
        return link != null && !link.isClosed();
    }

    @Override
    public void close() {
        if (ended != null) {
            link.close();
            ended.join();
        }
    }
}
