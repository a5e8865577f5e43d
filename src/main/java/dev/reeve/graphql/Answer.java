package dev.reeve.graphql;

import graphql.ExecutionResult;
import graphql.GraphQLError;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** One response: {@code data}, {@code errors} or both. Every error has a code. */
public record Answer(Map<String, Object> fields) {
    private static final String ERRORS = "errors";

    public static Answer invalid(String message) {
        return of(List.of(Errors.of(Errors.Code.INVALID_REQUEST, message).build()));
    }

    static Answer of(List<GraphQLError> errors) {
        return new Answer(Map.of(ERRORS, errors.stream().map(Errors::coded).toList()));
    }

    static Answer of(ExecutionResult result) {
        Map<String, Object> fields = new LinkedHashMap<>(result.toSpecification());
        if (!result.getErrors().isEmpty()) {
            fields.putAll(of(result.getErrors()).fields);
        }
        return new Answer(fields);
    }

    public boolean hasData() {
        return fields.containsKey("data");
    }

    public Object errors() {
        return fields.getOrDefault(ERRORS, List.of());
    }
}
