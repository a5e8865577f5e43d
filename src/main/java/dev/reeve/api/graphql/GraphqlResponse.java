package dev.reeve.api.graphql;

import dev.reeve.base.error.ErrorCode;
import graphql.ExecutionResult;
import graphql.GraphQLError;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** One response: {@code data}, {@code errors} or both. Every error has a code. */
public record GraphqlResponse(Map<String, Object> fields) {
    private static final String ERRORS = "errors";

    public static GraphqlResponse invalid(String message) {
        return of(List.of(GraphqlErrors.of(ErrorCode.INVALID_REQUEST, message)));
    }

    static GraphqlResponse of(List<GraphQLError> errors) {
        return new GraphqlResponse(
                Map.of(ERRORS, errors.stream().map(GraphqlErrors::toJson).toList()));
    }

    static GraphqlResponse of(ExecutionResult result) {
        Map<String, Object> fields = new LinkedHashMap<>(result.toSpecification());
        if (!result.getErrors().isEmpty()) {
            fields.putAll(of(result.getErrors()).fields);
        }
        return new GraphqlResponse(fields);
    }

    public boolean hasData() {
        return fields.containsKey("data");
    }

    public Object errors() {
        return fields.getOrDefault(ERRORS, List.of());
    }
}
