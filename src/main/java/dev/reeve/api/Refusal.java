package dev.reeve.api;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.reeve.lifecycle.RefusedException;
import dev.reeve.manifest.spec.InvalidValueException;
import dev.reeve.manifest.spec.Values;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** An error as the HTTP API sends it. */
public record Refusal(
        String error,
        String message,

        @JsonInclude(JsonInclude.Include.NON_EMPTY) @Nullable
        List<String> dependents) {
    public static final String INVALID = "invalid_request";

    public Refusal(String error, String message) {
        this(error, message, null);
    }

    public static Refusal of(RefusedException refused) {
        return new Refusal(Values.name(refused.kind()), requireNonNull(refused.getMessage()), refused.dependents());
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
