package dev.reeve.api;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.value.Values;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** An error as the HTTP API sends it. */
public record ErrorResponse(
        String error,
        String message,

        @JsonInclude(JsonInclude.Include.NON_EMPTY) @Nullable
        List<String> dependents) {
    public static final String INVALID = "invalid_request";

    public ErrorResponse(String error, String message) {
        this(error, message, null);
    }

    public static ErrorResponse of(RefusedException refused) {
        return new ErrorResponse(
                Values.name(refused.kind()), requireNonNull(refused.getMessage()), refused.dependents());
    }

    RuntimeException asException() {
        for (RefusedException.Kind kind : RefusedException.Kind.values()) {
            if (Values.name(kind).equals(error)) {
                return new RefusedException(kind, message, requireNonNullElse(dependents, List.of()));
            }
        }
        return error.equals(INVALID)
                ? new InvalidValueException(message)
                : new RefusedException(
                        RefusedException.Kind.UNAVAILABLE,
                        "The agent is of an earlier build, which cannot do this. `reeve agent start` replaces it.");
    }
}
