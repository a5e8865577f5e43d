package dev.reeve.api.graphql;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.linux.Errno;
import graphql.GraphQLError;
import graphql.GraphqlErrorBuilder;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.Map;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Turns failures into errors that a program can tell apart by {@code extensions.code}. */
final class GraphqlErrors {
    private static final Logger LOG = LoggerFactory.getLogger(GraphqlErrors.class);
    private static final String EXTENSIONS = "extensions";

    /** The schema's {@code ErrorCode}. */
    enum Code {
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

    /** A request that passes a limit. */
    static final class TooLarge extends RuntimeException {
        TooLarge(String message) {
            super(message);
        }
    }

    private GraphqlErrors() {}

    static GraphqlErrorBuilder<?> of(Code code, String message) {
        return of(message, Map.of("code", code.name()));
    }

    private static GraphqlErrorBuilder<?> of(String message, Map<String, Object> extensions) {
        return GraphqlErrorBuilder.newError().message("%s", message).extensions(extensions);
    }

    static GraphqlErrorBuilder<?> of(Throwable failure) {
        String message = String.valueOf(failure.getMessage());
        return switch (failure) {
            case RefusedException refused
            when !refused.dependents().isEmpty() ->
                of(message, Map.of("code", Code.ACTIVE_DEPENDENTS.name(), "dependents", refused.dependents()));
            case RefusedException refused -> of(codeOf(refused.kind()), message);
            case InvalidValueException _ -> of(Code.INVALID_REQUEST, message);
            case TooLarge _ -> of(Code.TOO_LARGE, message);
            case IOException io -> of(Code.UNAVAILABLE, Errno.explain(io));
            case InterruptedException _ -> of(Code.UNAVAILABLE, "The operation was ended.");
            default -> {
                LOG.error("a GraphQL field failed", failure);
                yield of(Code.INTERNAL, "Reeve has met a bug of its own. Its log says where.");
            }
        };
    }

    private static Code codeOf(RefusedException.Kind kind) {
        return switch (kind) {
            case UNKNOWN_PROJECT -> Code.UNKNOWN_PROJECT;
            case UNKNOWN_SERVICE -> Code.UNKNOWN_SERVICE;
            case FORBIDDEN -> Code.FORBIDDEN;
            case CONFLICT, UNKNOWN_SECRET, NOT_FOUND -> Code.CONFLICT;
            case UNAVAILABLE -> Code.UNAVAILABLE;
        };
    }

    /** On the wire. The library's own errors are of the request: its syntax, its fields or its variables. */
    static Map<String, Object> coded(GraphQLError error) {
        Map<String, Object> wire = new LinkedHashMap<>(error.toSpecification());
        Map<String, Object> extensions = error.getExtensions();
        wire.put(
                EXTENSIONS,
                extensions != null && extensions.containsKey("code")
                        ? extensions
                        : Map.of("code", Code.INVALID_REQUEST.name()));
        if (error.getLocations() == null || error.getLocations().isEmpty()) {
            wire.remove("locations");
        }
        return wire;
    }
}
