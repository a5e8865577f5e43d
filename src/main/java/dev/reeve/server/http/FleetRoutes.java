package dev.reeve.server.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.api.FrameStream;
import dev.reeve.api.request.RequestHandler;
import dev.reeve.api.web.HttpExchange;
import dev.reeve.api.wire.DuplexStream;
import dev.reeve.api.wire.EnrolmentRequest;
import dev.reeve.api.wire.ServerDialer;
import dev.reeve.base.concurrent.BackgroundTasks;
import dev.reeve.base.error.ConnectionLostException;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.json.Json;
import dev.reeve.base.tls.BearerToken;
import dev.reeve.manifest.ServerAddress;
import dev.reeve.server.fleet.Fleet;
import dev.reeve.server.fleet.store.StoreAddress;
import dev.reeve.server.provisioning.ServedRepositories;
import java.io.IOException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The routes below {@code /fleet}. A server that has never had a fleet loads no fleet code until the first request. */
final class FleetRoutes {
    static final String STORE_TIMEOUT = "The fleet's store does not answer.";

    private static final Logger LOG = LoggerFactory.getLogger(FleetRoutes.class);
    private static final int MAX_JOIN_BYTES = 256 << 10;

    private final ServerDaemon.Options options;
    private final PreAuthLimiter limiter;
    private final BackgroundTasks.Step renewal;
    private volatile @Nullable Fleet fleet;

    /** {@code renewal} makes the server get a certificate from a new authority. */
    FleetRoutes(ServerDaemon.Options options, PreAuthLimiter limiter, BackgroundTasks.Step renewal) {
        this.options = options;
        this.limiter = limiter;
        this.renewal = renewal;
    }

    /** Loads an existing fleet at start-up, so that lost nodes are detected and rollouts continue without any request. */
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

    void serve(HttpExchange exchange) throws IOException, InterruptedException {
        RequestChecks.expectMethod(exchange, "POST");
        try {
            if (exchange.path().equals(ServerDialer.JOIN)) {
                EnrolmentRequest request = enrolment(exchange);
                limiter.admit(exchange);
                exchange.answer(
                        200,
                        HttpExchange.JSON,
                        Json.write(fleet().join(request, exchange.peer().address()))
                                .getBytes(UTF_8));
            } else {
                limiter.admit(exchange); // the client has done its part, and authenticating it may wait for the store
                serveStream(exchange, visit(exchange));
            }
        } catch (ConnectionLostException outage) {
            throw new RefusedException(ErrorCode.UNAVAILABLE, outage.getMessage() + ".");
        }
    }

    /** A malformed credential is refused without loading the fleet. */
    RequestHandler handlerFor(HttpExchange exchange, String credential) throws IOException, InterruptedException {
        if (BearerToken.read(credential).isEmpty()) {
            throw new RefusedException(
                    ErrorCode.FORBIDDEN,
                    "This needs a credential from `reeve credential create`, as 'Authorization: Bearer CREDENTIAL'.");
        }
        try {
            limiter.admit(exchange);
            return fleet().handlerFor(credential);
        } catch (RefusedException denial) {
            LOG.info("{} refused: {}", exchange, denial.code().httpError());
            throw denial;
        } catch (ConnectionLostException outage) {
            LOG.warn("{} failed: {}", exchange, outage.getMessage());
            throw new RefusedException(
                    ErrorCode.UNAVAILABLE, "The fleet's store cannot be used. The server's log says why.");
        }
    }

    private static EnrolmentRequest enrolment(HttpExchange exchange) {
        try {
            return new FrameStream.Frame('Q', exchange.bodyBytes(MAX_JOIN_BYTES)).json(EnrolmentRequest.class);
        } catch (IOException malformed) {
            throw new InvalidValueException("That is not a request to join.");
        }
    }

    private Fleet.ConnectionHandler visit(HttpExchange exchange) throws IOException, InterruptedException {
        if (exchange.path().equals(ServerDialer.LINK)) {
            return fleet().link(
                            exchange.peer().certificate(),
                            exchange.peer().address(),
                            new ServerAddress(exchange.peer().localAddress(), options.port()));
        }
        if (exchange.path().equals(ServerDialer.CALL)) {
            return fleet().call(
                            exchange.peer().certificate(),
                            () -> exchange.header("Authorization").replaceFirst("^Bearer ", ""));
        }
        if (exchange.path().startsWith(ServerDialer.RELAY)) {
            return fleet().relay(exchange.peer().certificate(), exchange.path().substring(ServerDialer.RELAY.length()));
        }
        throw new RefusedException(ErrorCode.NO_ROUTE, "There is no such route.");
    }

    private static void serveStream(HttpExchange exchange, Fleet.ConnectionHandler visit) throws InterruptedException {
        try (DuplexStream pipe = exchange.duplex()) {
            visit.serve(pipe);
        } catch (IOException | ConnectionLostException ended) {
            LOG.debug("{} has ended", exchange, ended);
        }
    }
}
