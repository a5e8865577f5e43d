package dev.reeve.node;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.reeve.api.AgentApi;
import dev.reeve.api.MembershipApi;
import dev.reeve.daemon.Home;
import dev.reeve.fleet.ledger.Contact;
import dev.reeve.lifecycle.RefusedException;
import dev.reeve.linux.Folders;
import dev.reeve.linux.Self;
import dev.reeve.manifest.Request;
import dev.reeve.manifest.ServerAddress;
import dev.reeve.manifest.spec.Values;
import dev.reeve.wire.Callee;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** An agent's membership of a fleet, from joining until it leaves or is revoked. One that is in none runs nothing for it. */
public final class Membership implements MembershipApi {
    private static final Logger LOG = LoggerFactory.getLogger(Membership.class);
    private static final Duration FIRST_CONTACT = Duration.ofSeconds(30);

    private final Home home;
    private final Workload workload;
    private final Meshing meshing;
    private final ReentrantLock changing = new ReentrantLock();
    private Callee.@Nullable Answerer answerer;
    private volatile @Nullable Tether tether;
    private volatile boolean revoked;

    public Membership(Home home, Workload workload, Meshing meshing) {
        this.home = home;
        this.workload = workload;
        this.meshing = meshing;
    }

    /** {@code calls} answers what servers ask of this node. */
    public void resume(Callee.Answerer calls) throws IOException {
        answerer = calls;
        Identity.read(home).ifPresent(this::connect);
    }

    private Tether connect(Identity identity) {
        Tether started = new Tether(
                home,
                identity,
                workload,
                meshing,
                requireNonNull(answerer),
                () -> Thread.startVirtualThread(this::dismiss));
        tether = started;
        revoked = false;
        meshing.begin(identity.name(), identity.mtu());
        started.start();
        return started;
    }

    private void disconnect() throws InterruptedException {
        Tether running = tether;
        if (running != null) {
            running.stop();
        }
    }

    @Override
    public Joined join(Request request, AgentApi.Progress progress) throws IOException, InterruptedException {
        if (!changing.tryLock()) {
            throw new RefusedException(
                    RefusedException.Kind.CONFLICT, "Another command is joining or leaving a fleet.");
        }
        try {
            disconnect();
            Optional<Identity> known = Identity.read(home);
            boolean isNew = known.isEmpty() || request.token() != null || request.authority() != null;
            try {
                if (isNew) {
                    known.ifPresent(identity -> expectSame(identity, request));
                    new Joining(home, workload, request, progress)
                            .run(requireNonNullElse(
                                    request.name(), known.map(Identity::name).orElse(Self.hostName())));
                } else {
                    expectSame(known.get(), request);
                    known.get()
                            .knowing(
                                    request.servers().stream()
                                            .map(ServerAddress::toString)
                                            .toList(),
                                    known.get().authorities(),
                                    known.get().mtu())
                            .write(home);
                }
            } finally {
                boolean interrupted = Thread.interrupted();
                Identity.read(home).ifPresent(this::connect);
                if (interrupted) {
                    Thread.currentThread().interrupt();
                }
            }
            Identity identity = Identity.read(home).orElseThrow();
            requireNonNull(tether).awaitContact(FIRST_CONTACT);
            return new Joined(identity.name(), identity.servers(), isNew);
        } finally {
            changing.unlock();
        }
    }

    /** Under another name, it would drop all that it runs. */
    private static void expectSame(Identity known, Request request) {
        if (request.name() != null && !request.name().equals(known.name())) {
            throw new RefusedException(
                    RefusedException.Kind.CONFLICT,
                    "This machine is the node " + known.name()
                            + ". To join under another name, run `reeve agent leave` first.");
        }
    }

    @Override
    public Optional<String> leave() throws IOException, InterruptedException {
        changing.lockInterruptibly();
        try {
            disconnect();
            Optional<String> name = Identity.read(home).map(Identity::name);
            // In this order, so that one which is cut short goes on being a node, and hears again what it is to run.
            workload.giveUp();
            meshing.end();
            Folders.deleteForGood(Identity.file(home));
            tether = null;
            return name;
        } finally {
            Tether stopped = tether;
            if (stopped != null) {
                boolean _ = Thread.interrupted();
                Identity.read(home).ifPresent(this::connect);
            }
            changing.unlock();
        }
    }

    private void dismiss() {
        try {
            LOG.warn("the fleet has revoked this node, so its services are removed");
            leave();
            revoked = true;
        } catch (IOException | InterruptedException | RefusedException failure) {
            LOG.warn("cannot leave the fleet yet: {}", failure.getMessage());
        }
    }

    @Override
    public Optional<Contact> contact() {
        Tether running = tether;
        if (running == null) {
            return Optional.of(new Contact(
                            false,
                            List.of("The fleet has revoked this node, and its services were removed."),
                            Map.of()))
                    .filter(_ -> revoked);
        }
        Map<String, Boolean> links = meshing.links();
        List<String> alerts = new ArrayList<>();
        running.trouble()
                .ifPresent(why ->
                        alerts.add("This node is out of contact with its fleet, and goes on with what it has: " + why));
        List<String> unreachable = meshing.unreachable();
        if (!unreachable.isEmpty()) {
            alerts.add("No answer over the overlay from " + Values.some(unreachable) + ".");
        }
        return Optional.of(new Contact(running.isConnected(), alerts, links));
    }
}
