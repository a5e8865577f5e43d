package dev.reeve.api.rest;

import static java.util.Objects.requireNonNull;

import dev.reeve.api.ErrorResponse;
import dev.reeve.api.request.RequestHandler;
import dev.reeve.api.web.HttpExchange;
import dev.reeve.api.web.JettyServers;
import dev.reeve.api.web.StaticFiles;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import java.io.IOException;
import java.util.Map;
import java.util.regex.Pattern;

/**
 * The dashboard and its API, for callers on a network. Anyone may load the page, which holds no data. Everything else
 * needs a bearer token. There are no cookies, because another site could make a browser send them, and a browser sends
 * them to every port of a host.
 */
public record DashboardRoutes(Authenticator authenticator) {
    public static final String LOOPBACK = "127.0.0.1";

    /** Any port is accepted, since ssh may forward another. Other names are refused, to prevent DNS rebinding. */
    private static final Pattern LOOPBACK_HOSTS = Pattern.compile("(?i)(127\\.0\\.0\\.1|localhost|\\[::1])(:\\d+)?");

    private static final String LOGIN = "/login";
    private static final RouteDispatcher ROUTES = new RouteDispatcher(RestRoutes.common());

    /** Authenticates callers. Each method throws {@link RefusedException} to refuse one. */
    public interface Authenticator {
        RequestHandler admit(String token) throws IOException, InterruptedException;

        /** Exchanges a login link's code for a token. */
        default String redeem(String code) {
            throw new RefusedException(ErrorCode.FORBIDDEN, "A server takes a credential, not a login link.");
        }
    }

    public static boolean serves(String path) {
        return path.startsWith("/v1/") || path.equals("/graphql") || path.equals(LOGIN) || StaticFiles.has(path);
    }

    /** Starts a server for these routes on loopback. Returns the port, which the system chooses if it is 0. */
    public int listenOnLoopback(int port) throws IOException {
        return JettyServers.startPlain("dashboard", LOOPBACK, port, exchange -> {
            if (!LOOPBACK_HOSTS.matcher(exchange.header("Host")).matches()) {
                throw new RefusedException(
                        ErrorCode.FORBIDDEN, "This answers only to the names 127.0.0.1 and localhost.");
            }
            serve(exchange);
        });
    }

    public void serve(HttpExchange exchange) throws IOException, InterruptedException {
        StaticFiles.setSecurityHeaders(exchange);
        String origin = exchange.header("Origin");
        if (!origin.isEmpty() && !origin.equalsIgnoreCase(exchange.origin())) {
            throw new RefusedException(ErrorCode.FORBIDDEN, "Pages from elsewhere may not use this.");
        }
        if (StaticFiles.has(exchange.path()) && exchange.method().matches("GET|HEAD")) {
            StaticFiles.send(exchange);
            return;
        }
        String token = exchange.header("Authorization").replaceFirst("(?i)^Bearer +", "");
        RequestHandler handler;
        try {
            if (exchange.path().equals(LOGIN) && exchange.method().equals("POST")) {
                exchange.answer(200, Map.of("token", authenticator.redeem(token)));
                return;
            }
            handler = authenticator.admit(token);
        } catch (RefusedException refused) {
            if (!refused.code().deniesAccess()) {
                throw refused;
            }
            exchange.setHeader("WWW-Authenticate", "Bearer");
            exchange.answer(401, new ErrorResponse(ErrorCode.UNAUTHORIZED, requireNonNull(refused.getMessage())));
            return;
        }
        try {
            ROUTES.dispatch(exchange, handler);
        } catch (RefusedException refused) {
            // The page logs in again after a 401. That cannot help if a fleet refuses the credential of `reeve ui`.
            throw refused.code().httpStatus() == 401
                    ? new RefusedException(ErrorCode.FORBIDDEN, requireNonNull(refused.getMessage()))
                    : refused;
        }
    }
}
