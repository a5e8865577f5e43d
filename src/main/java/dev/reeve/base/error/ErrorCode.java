package dev.reeve.base.error;

import java.util.Arrays;
import java.util.Locale;
import java.util.Optional;

/**
 * Every kind of failure that a program can tell apart. The names are a public contract: add to them, but never rename
 * one. {@code docs/reference/errors.md} gives their meanings.
 */
public enum ErrorCode {
    USAGE(400),
    INVALID_REQUEST(400),
    INVALID_MANIFEST(422),
    UNKNOWN_PROJECT(404),
    UNKNOWN_SERVICE(404),
    UNKNOWN_SECRET(404),
    NOT_FOUND(404),
    FORBIDDEN(403),
    CONFLICT(409),
    UNAVAILABLE(503),
    IO_ERROR(503),
    CONNECTION_LOST(503),
    INTERRUPTED(503),
    INTERNAL(500),

    // Mainly for commands.
    AGENT_UNREACHABLE(503),
    SERVER_UNREACHABLE(503),
    HOST_UNREACHABLE(503),
    DAEMON_FAILED(503),
    NOT_RUNNING(503),
    UNHEALTHY(503),
    SERVICE_FAILED(503),
    CHECK_FAILED(503),
    NODE_FAILED(503),
    DRAIN_INCOMPLETE(503),

    // An HTTP request that cannot be served.
    BAD_REQUEST(400),
    UNAUTHORIZED(401),
    NO_ROUTE(404),
    WRONG_METHOD(405),
    TOO_LARGE(413),
    FAILED(500),
    BUSY(503),
    STORE_UNAVAILABLE(503),
    STORE_TIMEOUT(503),

    // A server's specs and repositories.
    NO_TOKEN(401),
    MALFORMED_TOKEN(401),
    FORGED_TOKEN(401),
    EXPIRED_TOKEN(401),
    RETIRED_KEY(401),
    NOT_ADMIN(403),
    WRONG_NODE(403),
    WRONG_REPOSITORY(403),
    READ_ONLY(403),
    UNKNOWN_SPEC(404),
    UNKNOWN_REPOSITORY(404),
    UNKNOWN_REF(404),

    // Joining a fleet and connecting to it.
    UNKNOWN_CREDENTIAL(401),
    EXPIRED_CREDENTIAL(401),
    EXPIRED_CERTIFICATE(401),
    UNKNOWN_NODE(401),
    UNKNOWN_TOKEN(403),
    EXPIRED_JOIN_TOKEN(403),
    USED_TOKEN(403),
    NAME_TAKEN(403),
    LACKS_VOLUMES(403),
    REVOKED_KEY(403),
    REVOKED(403),
    NOT_A_SERVER(403),
    TOO_MANY(429);

    /** The GraphQL schema's {@code ErrorCode}. */
    public enum Graphql {
        INVALID_REQUEST,
        TOO_LARGE,
        FORBIDDEN,
        UNKNOWN_PROJECT,
        UNKNOWN_SERVICE,
        ACTIVE_DEPENDENTS,
        CONFLICT,
        UNAVAILABLE,
        INTERNAL
    }

    /** The kinds of failure in the fleet's protocol. Released nodes and servers reject any other. */
    public enum Wire {
        INVALID,
        FAILED,
        SEVERED,
        UNKNOWN_PROJECT,
        UNKNOWN_SERVICE,
        UNKNOWN_SECRET,
        NOT_FOUND,
        FORBIDDEN,
        CONFLICT,
        UNAVAILABLE
    }

    private final int httpStatus;

    ErrorCode(int httpStatus) {
        this.httpStatus = httpStatus;
    }

    /** Empty for a code that only a later version knows. */
    public static Optional<ErrorCode> named(String name) {
        return Arrays.stream(values()).filter(code -> code.id().equals(name)).findFirst();
    }

    /** The code as users see it. */
    public String id() {
        return name().toLowerCase(Locale.ROOT);
    }

    public int httpStatus() {
        return httpStatus;
    }

    /** Whether the caller lacks a valid credential or the right to the request. */
    public boolean deniesAccess() {
        return httpStatus == 401 || httpStatus == 403;
    }

    /** Mostly 1, or 2 if the user must correct the command or the manifest. */
    public int exitCode() {
        return switch (this) {
            case USAGE, INVALID_REQUEST, INVALID_MANIFEST, UNKNOWN_SERVICE, UNHEALTHY -> 2;
            case HOST_UNREACHABLE -> 255; // as ssh exits
            default -> 1;
        };
    }

    /** The {@code error} field of an HTTP response, which has fewer values than there are codes. */
    public String httpError() {
        return switch (this) {
            case IO_ERROR, CONNECTION_LOST, INTERRUPTED, AGENT_UNREACHABLE, SERVER_UNREACHABLE, DAEMON_FAILED ->
                UNAVAILABLE.id();
            case EXPIRED_JOIN_TOKEN -> EXPIRED_TOKEN.id();
            default -> id();
        };
    }

    public Graphql graphql() {
        return switch (this) {
            case UNKNOWN_PROJECT -> Graphql.UNKNOWN_PROJECT;
            case UNKNOWN_SERVICE -> Graphql.UNKNOWN_SERVICE;
            case TOO_LARGE -> Graphql.TOO_LARGE;
            default ->
                switch (httpStatus) {
                    case 400, 422 -> Graphql.INVALID_REQUEST;
                    case 401, 403 -> Graphql.FORBIDDEN;
                    case 404, 409 -> Graphql.CONFLICT;
                    case 500 -> Graphql.INTERNAL;
                    default -> Graphql.UNAVAILABLE;
                };
        };
    }

    public Wire wire() {
        return switch (this) {
            case UNKNOWN_PROJECT -> Wire.UNKNOWN_PROJECT;
            case UNKNOWN_SERVICE -> Wire.UNKNOWN_SERVICE;
            case UNKNOWN_SECRET -> Wire.UNKNOWN_SECRET;
            case IO_ERROR, INTERNAL -> Wire.FAILED;
            case CONNECTION_LOST, INTERRUPTED -> Wire.SEVERED;
            default ->
                switch (httpStatus) {
                    case 400, 422 -> Wire.INVALID;
                    case 401, 403 -> Wire.FORBIDDEN;
                    case 404 -> Wire.NOT_FOUND;
                    case 409 -> Wire.CONFLICT;
                    default -> Wire.UNAVAILABLE;
                };
        };
    }
}
