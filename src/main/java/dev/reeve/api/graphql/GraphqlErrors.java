package dev.reeve.api.graphql;

import dev.reeve.api.ErrorReport;
import dev.reeve.base.error.ErrorCode;
import graphql.GraphQLError;
import graphql.GraphqlErrorBuilder;
import java.util.LinkedHashMap;
import java.util.Map;

/** Turns failures into errors that a program can tell apart by {@code extensions.code}. */
final class GraphqlErrors {
    private GraphqlErrors() {}

    static GraphQLError of(ErrorCode code, String message) {
        return builder(new ErrorReport(code, message)).build();
    }

    static GraphqlErrorBuilder<?> builder(Throwable failure) {
        return builder(ErrorReport.forClient(failure, "a GraphQL field"));
    }

    private static GraphqlErrorBuilder<?> builder(ErrorReport report) {
        Map<String, Object> extensions = report.dependents().isEmpty()
                ? Map.of("code", report.code().graphql().name())
                : Map.of("code", ErrorCode.Graphql.ACTIVE_DEPENDENTS.name(), "dependents", report.dependents());
        return GraphqlErrorBuilder.newError().message("%s", report.message()).extensions(extensions);
    }

    /** The error as it is sent. Errors without a code come from the library, and concern the request itself. */
    static Map<String, Object> toJson(GraphQLError error) {
        Map<String, Object> json = new LinkedHashMap<>(error.toSpecification());
        Map<String, Object> extensions = error.getExtensions();
        boolean hasCode = extensions != null && extensions.containsKey("code");
        json.put("extensions", hasCode ? extensions : Map.of("code", ErrorCode.Graphql.INVALID_REQUEST.name()));
        if (error.getLocations() == null || error.getLocations().isEmpty()) {
            json.remove("locations");
        }
        return json;
    }
}
