package dev.reeve.agent.node;

import dev.reeve.api.wire.NodeLink;
import dev.reeve.api.wire.ServerCall;
import dev.reeve.api.wire.ServerDialer;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.tls.PinnedTrustManager;
import dev.reeve.base.value.Durations;
import dev.reeve.host.daemon.ReeveHome;
import dev.reeve.manifest.ServerAddress;
import java.io.IOException;
import java.net.NetworkInterface;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.UnaryOperator;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps a node connected to one of its servers, trying each in turn. The node always makes the connection. */
final class ServerConnection {
    private static final Logger LOG = LoggerFactory.getLogger(ServerConnection.class);
    private static final Duration FIRST_PAUSE = Duration.ofMillis(200);
    private static final Duration LONGEST_PAUSE = Duration.ofSeconds(4);

    private final ReeveHome home;
    private final NodeWorkload workload;
    private final OverlayReconciler overlay;
    private final ServerCall.Handler handler;
    private final Runnable onRevoked;
    private final Thread thread = Thread.ofVirtual().name("fleet").unstarted(this::run);
    private final CountDownLatch contacted = new CountDownLatch(1);
    private volatile NodeIdentity identity;
    private volatile boolean connected;
    private volatile String lastFailure = "";

    ServerConnection(
            ReeveHome home,
            NodeIdentity identity,
            NodeWorkload workload,
            OverlayReconciler overlay,
            ServerCall.Handler handler,
            Runnable onRevoked) {
        this.home = home;
        this.identity = identity;
        this.workload = workload;
        this.overlay = overlay;
        this.handler = handler;
        this.onRevoked = onRevoked;
    }

    void start() {
        thread.start();
    }

    void stop() throws InterruptedException {
        thread.interrupt();
        thread.join();
    }

    boolean isConnected() {
        return connected;
    }

    Optional<String> lastFailure() {
        return Optional.of(lastFailure).filter(why -> !connected && !why.isEmpty());
    }

    void awaitContact(Duration limit) throws IOException, InterruptedException {
        long deadline = CurrentProcess.monotonicMillis() + limit.toMillis();
        while (!contacted.await(FIRST_PAUSE.toMillis(), TimeUnit.MILLISECONDS)) {
            if (!lastFailure.isEmpty() || CurrentProcess.monotonicMillis() > deadline) {
                throw new IOException("the agent is not connected, and keeps trying: "
                        + (lastFailure.isEmpty() ? "no server answers" : lastFailure));
            }
        }
    }

    private void run() {
        List<String> servers = new ArrayList<>(identity.servers());
        Duration pause = FIRST_PAUSE;
        try {
            while (true) {
                StringJoiner failures = new StringJoiner("; ");
                for (int tried = 0; tried < servers.size(); tried++) {
                    String server = servers.getFirst();
                    String failure = runSession(ServerAddress.parse(server));
                    if (Thread.interrupted()) {
                        return;
                    }
                    if (connected) {
                        LOG.warn("lost the fleet's server {}: {}", server, failure);
                        pause = FIRST_PAUSE;
                    }
                    connected = false;
                    failures.add(server + ": " + failure);
                    Collections.rotate(servers, -1);
                }
                lastFailure = failures.toString();
                // The jitter keeps a whole fleet from reconnecting at the same moment.
                Thread.sleep(ThreadLocalRandom.current().nextLong(pause.toMillis() / 2, pause.toMillis()));
                pause = Durations.nextBackoff(pause, LONGEST_PAUSE);
            }
        } catch (InterruptedException stopped) {
            connected = false;
        }
    }

    /** Connects to a server and runs a session. Returns the reason why it ended. */
    private String runSession(ServerAddress server) throws InterruptedException {
        try {
            NodeIdentity own = identity;
            PinnedTrustManager trust = new PinnedTrustManager(own.authorities());
            ServerDialer dialer = new ServerDialer(trust, own.key() + own.certificate(), null);
            ServerDialer.Connection connection = dialer.open(server, ServerDialer.LINK);
            try (NodeLink link = new NodeLink(connection.pipe(), pipe -> ServerCall.serve(pipe, handler))) {
                NetworkInterface device =
                        NetworkInterface.getByInetAddress(connection.socket().getLocalAddress());
                if (device != null && !device.isLoopback()) {
                    int mtu = device.getMTU();
                    update(known -> known.withConnection(known.servers(), known.authorities(), mtu));
                    overlay.begin(own.name(), mtu);
                }
                new ServerSession(this, link, connection.socket(), workload, overlay).run();
            }
            return "it hung up";
        } catch (RefusedException denial) {
            if (denial.code() == ErrorCode.REVOKED) {
                onRevoked.run();
                throw new InterruptedException();
            }
            if (!denial.code().deniesAccess()) {
                return String.valueOf(denial.getMessage());
            }
            return denial.getMessage() + " Join again, with a token from `reeve node token --node " + identity.name()
                    + "`. If the server has lost its store, `reeve server restore` there brings the fleet back";
        } catch (IOException failure) {
            return ServerDialer.reason(failure);
        } catch (InvalidValueException failure) {
            return String.valueOf(failure.getMessage());
        }
    }

    NodeIdentity identity() {
        return identity;
    }

    void update(UnaryOperator<NodeIdentity> change) throws IOException {
        NodeIdentity changed = change.apply(identity);
        if (!changed.equals(identity)) {
            changed.write(home);
            identity = changed;
        }
    }

    /** Marks the connection as established. The session calls this after it has stored a delivery. */
    void established(String server) {
        if (!connected) {
            LOG.info("connected to the fleet's server at {}, as {}", server, identity.name());
        }
        connected = true;
        lastFailure = "";
        contacted.countDown();
    }
}
