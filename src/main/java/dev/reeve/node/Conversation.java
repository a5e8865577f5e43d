package dev.reeve.node;

import dev.reeve.lifecycle.RefusedException;
import dev.reeve.linux.Self;
import dev.reeve.manifest.FleetSettings;
import dev.reeve.server.trust.Keys;
import dev.reeve.wire.Link;
import dev.reeve.wire.Message;
import dev.reeve.wire.Terms;
import java.io.IOException;
import java.net.Socket;
import java.time.Duration;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.jspecify.annotations.Nullable;

/** A node's end of one link. One thread hears the server, and never waits to send; another tells it. */
final class Conversation {
    private final Tether tether;
    private final Link link;
    private final Socket socket;
    private final Workload workload;
    private final Meshing meshing;
    private final Queue<Message> replies = new ConcurrentLinkedQueue<>();
    private @Nullable Keys offered;

    Conversation(Tether tether, Link link, Socket socket, Workload workload, Meshing meshing) {
        this.tether = tether;
        this.link = link;
        this.socket = socket;
        this.workload = workload;
        this.meshing = meshing;
    }

    /** Returns only by throwing. */
    void run() throws IOException, InterruptedException {
        Message.Facts facts = facts();
        link.send(new Message.Hello(Message.PROTOCOL, workload.cursor(), facts));
        if (!(link.receive() instanceof Message.Welcome welcome)) {
            throw new IOException("it does not speak protocol " + Message.PROTOCOL);
        }
        socket.setSoTimeout((int) FleetSettings.patience(welcome.heartbeat()).toMillis());
        meshing.probeEvery(welcome.heartbeat());
        // What it has to report is of assignments that the first delivery may have replaced.
        hear(link.receive());
        workload.reportAll();
        Thread teller = Thread.startVirtualThread(() -> tell(welcome, facts));
        try {
            while (true) {
                hear(link.receive());
            }
        } finally {
            link.close();
            teller.interrupt();
            teller.join();
        }
    }

    private void hear(Message message) throws IOException, InterruptedException {
        switch (message) {
            case Message.Delivery delivery -> {
                Terms terms = delivery.terms();
                if (terms != null) {
                    tether.update(known -> known.knowing(known.servers(), terms.authorities(), known.mtu()));
                }
                if (!workload.take(delivery) && !delivery.whole()) {
                    reply(new Message.Resync());
                }
                tether.established(socket.getInetAddress().getHostAddress());
            }
            case Message.Renew _ -> {
                offered = Keys.make();
                reply(new Message.Offered(offered.offered()));
            }
            case Message.Certified(String certificate) -> {
                Keys keys = offered;
                if (keys != null) {
                    tether.update(known -> known.certified(keys.own(), certificate));
                }
            }
            case Message.Beat _ -> {}
            case Message.Hello _,
                    Message.Welcome _,
                    Message.Changed _,
                    Message.Reports _,
                    Message.Resync _,
                    Message.Offered _ -> throw new IOException("it said what is not for a server to say now");
        }
    }

    private void reply(Message message) {
        replies.add(message);
        workload.stir();
    }

    private void tell(Message.Welcome welcome, Message.Facts first) {
        Message.Facts told = first;
        long eventCursor = welcome.eventCursor();
        long beatAt = 0;
        try (link) {
            while (true) {
                Message.Facts facts = facts();
                if (!facts.equals(told)) {
                    replies.add(new Message.Changed(facts));
                    told = facts;
                }
                Message.Reports reports =
                        workload.news(eventCursor, tether.identity().joined());
                eventCursor = reports.eventCursor();
                if (!reports.standings().isEmpty() || !reports.events().isEmpty()) {
                    replies.add(reports);
                }
                if (replies.isEmpty() && Self.monotonicMillis() >= beatAt) {
                    replies.add(new Message.Beat());
                }
                for (Message next = replies.poll(); next != null; next = replies.poll()) {
                    link.send(next);
                    beatAt = Self.monotonicMillis() + welcome.heartbeat().toMillis();
                }
                workload.awaitNews(Duration.ofMillis(beatAt - Self.monotonicMillis()));
            }
        } catch (IOException | InterruptedException | RefusedException over) {
            // The other thread finds the link closed.
        }
    }

    private Message.Facts facts() throws IOException, InterruptedException {
        return meshing.facts(workload.offer(), socket.getLocalAddress());
    }
}
