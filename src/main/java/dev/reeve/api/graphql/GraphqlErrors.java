package dev.reeve.api.graphql;

import dev.reeve.api.ErrorReport;
import dev.reeve.base.error.ErrorCode;
import graphql.GraphQLError;
import graphql.GraphqlErrorBuilder;
import java.util.LinkedHashMap;
import java.util.Map;

/** Turns failures into errors that a program can tell apart by {@code extensions.code}. */
final class GraphqlErrors {
    private static final String EXTENSIONS = "extensions";

    private GraphqlErrors() {}

    static GraphqlErrorBuilder<?> of(ErrorCode code, String message) {
        return of(message, Map.of("code", code.graphql().name()));
    }

    private static GraphqlErrorBuilder<?> of(String message, Map<String, Object> extensions) {
        return GraphqlErrorBuilder.newError().message("%s", message).extensions(extensions);
    }

    static GraphqlErrorBuilder<?> of(Throwable failure) {
        ErrorReport report = ErrorReport.forClient(failure, "a GraphQL field");
        return report.dependents().isEmpty()
                ? of(report.code(), report.message())
                : of(
                        report.message(),
                        Map.of("code", ErrorCode.Graphql.ACTIVE_DEPENDENTS.name(), "dependents", report.dependents()));
    }

    /** The error as it is sent. Errors without a code come from the library, and concern the request itself. */
    static Map<String, Object> toJson(GraphQLError error) {
        Map<String, Object> wire = new LinkedHashMap<>(error.toSpecification());
        Map<String, Object> extensions = error.getExtensions();
        wire.put(
                EXTENSIONS,
                extensions != null && extensions.containsKey("code")
                        ? extensions
                        : Map.of("code", ErrorCode.Graphql.INVALID_REQUEST.name()));
        if (error.getLocations() == null || error.getLocations().isEmpty()) {
            wire.remove("locations");
        }
        return wire;
    }
}
