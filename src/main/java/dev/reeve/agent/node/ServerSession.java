package dev.reeve.agent.node;

import dev.reeve.api.wire.LinkMessage;
import dev.reeve.api.wire.NodeConfig;
import dev.reeve.api.wire.NodeLink;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.tls.NodeKeyPair;
import dev.reeve.manifest.settings.FleetSettings;
import java.io.IOException;
import java.net.Socket;
import java.time.Duration;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.jspecify.annotations.Nullable;

/** A node's side of one connection to a server. It sends on a second thread, so a slow send never delays receiving. */
final class ServerSession {
    private final ServerConnection connection;
    private final NodeLink link;
    private final Socket socket;
    private final NodeWorkload workload;
    private final OverlayReconciler overlay;
    private final Queue<LinkMessage> replies = new ConcurrentLinkedQueue<>();
    private @Nullable NodeKeyPair offered;

    ServerSession(
            ServerConnection connection,
            NodeLink link,
            Socket socket,
            NodeWorkload workload,
            OverlayReconciler overlay) {
        this.connection = connection;
        this.link = link;
        this.socket = socket;
        this.workload = workload;
        this.overlay = overlay;
    }

    /** Runs until the connection fails, and then throws. */
    void run() throws IOException, InterruptedException {
        LinkMessage.Facts facts = facts();
        link.send(new LinkMessage.Hello(LinkMessage.PROTOCOL, workload.cursor(), facts));
        if (!(link.receive() instanceof LinkMessage.Welcome welcome)) {
            throw new IOException("it does not speak protocol " + LinkMessage.PROTOCOL);
        }
        socket.setSoTimeout(
                (int) FleetSettings.silenceTimeout(welcome.heartbeat()).toMillis());
        overlay.probeEvery(welcome.heartbeat());
        // Handle the first delivery before reporting, because it may replace the assignments to report on.
        handle(link.receive());
        workload.reportAll();
        Thread sender = Thread.startVirtualThread(() -> sendUpdates(welcome, facts));
        try {
            while (true) {
                handle(link.receive());
            }
        } finally {
            link.close();
            sender.interrupt();
            sender.join();
        }
    }

    private void handle(LinkMessage message) throws IOException, InterruptedException {
        switch (message) {
            case LinkMessage.Delivery delivery -> {
                NodeConfig config = delivery.terms();
                if (config != null) {
                    connection.update(
                            known -> known.withConnection(known.servers(), config.authorities(), known.mtu()));
                }
                if (!workload.accept(delivery) && !delivery.whole()) {
                    reply(new LinkMessage.Resync());
                }
                connection.established(socket.getInetAddress().getHostAddress());
            }
            case LinkMessage.Renew _ -> {
                offered = NodeKeyPair.generate();
                reply(new LinkMessage.Offered(offered.offered()));
            }
            case LinkMessage.Certified(String certificate) -> {
                NodeKeyPair keys = offered;
                if (keys != null) {
                    connection.update(known -> known.withCertificate(keys.own(), certificate));
                }
            }
            case LinkMessage.Beat _ -> {}
            case LinkMessage.Hello _,
                    LinkMessage.Welcome _,
                    LinkMessage.Changed _,
                    LinkMessage.Reports _,
                    LinkMessage.Resync _,
                    LinkMessage.Offered _ -> throw new IOException("it sent an unexpected message");
        }
    }

    private void reply(LinkMessage message) {
        replies.add(message);
        workload.wake();
    }

    private void sendUpdates(LinkMessage.Welcome welcome, LinkMessage.Facts first) {
        LinkMessage.Facts sent = first;
        long eventCursor = welcome.eventCursor();
        long beatAt = 0;
        try (link) {
            while (true) {
                LinkMessage.Facts facts = facts();
                if (!facts.equals(sent)) {
                    replies.add(new LinkMessage.Changed(facts));
                    sent = facts;
                }
                LinkMessage.Reports reports =
                        workload.takeReports(eventCursor, connection.identity().joined());
                eventCursor = reports.eventCursor();
                if (!reports.standings().isEmpty() || !reports.events().isEmpty()) {
                    replies.add(reports);
                }
                if (replies.isEmpty() && CurrentProcess.monotonicMillis() >= beatAt) {
                    replies.add(new LinkMessage.Beat());
                }
                for (LinkMessage next = replies.poll(); next != null; next = replies.poll()) {
                    link.send(next);
                    beatAt = CurrentProcess.monotonicMillis()
                            + welcome.heartbeat().toMillis();
                }
                workload.awaitReports(Duration.ofMillis(beatAt - CurrentProcess.monotonicMillis()));
            }
        } catch (IOException | InterruptedException | RefusedException ended) {
            // The receiving thread finds the link closed, and ends the session.
        }
    }

    private LinkMessage.Facts facts() throws IOException, InterruptedException {
        return overlay.facts(workload.offer(), socket.getLocalAddress());
    }
}
