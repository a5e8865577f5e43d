package dev.reeve.server.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.api.FrameStream;
import dev.reeve.api.Oversight;
import dev.reeve.api.wire.DuplexStream;
import dev.reeve.api.wire.EnrolmentRequest;
import dev.reeve.api.wire.ServerDialer;
import dev.reeve.base.error.ConnectionLostException;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.json.Json;
import dev.reeve.base.linux.BackgroundTasks;
import dev.reeve.base.tls.BearerToken;
import dev.reeve.server.fleet.Fleet;
import dev.reeve.server.fleet.store.StoreAddress;
import dev.reeve.server.provisioning.ServedRepositories;
import java.io.IOException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The routes below {@code /fleet}. A server that has never had a fleet loads nothing of one until it is asked. */
final class FleetRoutes {
    static final String STORE_TIMEOUT = "The fleet's store does not answer.";

    private static final Logger LOG = LoggerFactory.getLogger(FleetRoutes.class);
    private static final int MAX_JOIN_BYTES = 256 << 10;

    private final ServerDaemon.Options options;
    private final BackgroundTasks.Step renewal;
    private volatile @Nullable Fleet fleet;

    /** {@code renewal} has the server take a certificate from a new authority. */
    FleetRoutes(ServerDaemon.Options options, BackgroundTasks.Step renewal) {
        this.options = options;
        this.renewal = renewal;
    }

    /** So that nodes are missed and rollouts go on though nobody calls. */
    void resume() throws IOException {
        if (StoreAddress.of(options.home()).isInUse()) {
            fleet();
        }
    }

    private synchronized Fleet fleet() throws IOException {
        Fleet loaded = fleet;
        if (loaded == null) {
            loaded = new Fleet(
                    options.home(),
                    StoreAddress.of(options.home()),
                    ServedRepositories.settingsOf(options.home()).fleet(),
                    renewal);
            fleet = loaded;
        }
        return loaded;
    }

    /** Throws {@link RefusedException} if the fleet is out of service. Anyone may ask, so the details are left to the log. */
    void expectHealthy() throws InterruptedException {
        Fleet loaded = fleet;
        Fleet.Health health = loaded == null ? Fleet.Health.OK : loaded.health();
        String message = switch (health) {
            case OK -> "";
            case STORE_UNAVAILABLE -> "The fleet's store cannot be used. The server's log says why.";
            case STORE_TIMEOUT -> STORE_TIMEOUT;
        };
        if (health != Fleet.Health.OK) {
            throw new RefusedException(ErrorCode.valueOf(health.name()), message);
        }
    }

    void serve(Call call) throws IOException, InterruptedException {
        call.expect("POST");
        try {
            if (call.path().equals(ServerDialer.JOIN)) {
                EnrolmentRequest request = enrolment(call);
                call.admit().run();
                call.answer(
                        Call.JSON,
                        Json.write(fleet().join(request, call.remoteAddress())).getBytes(UTF_8));
            } else {
                call.admit().run(); // its part is done, and to tell who it is may wait for the store
                converse(call, visit(call));
            }
        } catch (ConnectionLostException outage) {
            throw new RefusedException(ErrorCode.UNAVAILABLE, outage.getMessage() + ".");
        }
    }

    /** What is no credential at all loads nothing of a fleet. */
    Oversight oversight(Call call, String credential) throws IOException, InterruptedException {
        if (BearerToken.read(credential).isEmpty()) {
            throw new RefusedException(
                    ErrorCode.FORBIDDEN,
                    "This needs a credential from `reeve credential create`, as 'Authorization: Bearer CREDENTIAL'.");
        }
        try {
            call.admit().run();
            return fleet().oversight(credential);
        } catch (RefusedException denial) {
            LOG.info("{} refused: {}", call.describe(), denial.code().httpError());
            throw denial;
        } catch (ConnectionLostException outage) {
            LOG.warn("{} failed: {}", call.describe(), outage.getMessage());
            throw new RefusedException(
                    ErrorCode.UNAVAILABLE, "The fleet's store cannot be used. The server's log says why.");
        }
    }

    private static EnrolmentRequest enrolment(Call call) {
        try {
            return new FrameStream.Frame('Q', call.body(MAX_JOIN_BYTES)).json(EnrolmentRequest.class);
        } catch (IOException malformed) {
            throw new InvalidValueException("That is not a request to join.");
        }
    }

    private Fleet.Visit visit(Call call) throws IOException, InterruptedException {
        if (call.path().equals(ServerDialer.LINK)) {
            return fleet().link(call.certificate(), call.remoteAddress(), call.localAddress());
        }
        if (call.path().equals(ServerDialer.CALL)) {
            return fleet().call(
                            call.certificate(),
                            () -> call.header("Authorization").replaceFirst("^Bearer ", ""));
        }
        if (call.path().startsWith(ServerDialer.RELAY)) {
            return fleet().relay(call.certificate(), call.path().substring(ServerDialer.RELAY.length()));
        }
        throw new RefusedException(ErrorCode.NO_ROUTE, "There is no such route.");
    }

    private static void converse(Call call, Fleet.Visit visit) throws InterruptedException {
        try (DuplexStream pipe = call.duplex()) {
            visit.over(pipe);
        } catch (IOException | ConnectionLostException ended) {
            LOG.debug("{} has ended", call.describe(), ended);
        }
    }
}
