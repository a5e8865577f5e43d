package dev.reeve.api;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.error.RefusedException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The body of an HTTP error, from an agent or a server. */
@JsonInclude(JsonInclude.Include.NON_EMPTY)
public record ErrorResponse(
        String error,
        String message,

        @JsonPropertyDescription("The running services that prevent a stop.") @Nullable
        List<String> dependents,

        @Nullable List<ProblemRecord> problems) {
    public ErrorResponse(ErrorCode code, String message) {
        this(code.httpError(), message, null, null);
    }

    public static ErrorResponse of(ErrorReport report) {
        return new ErrorResponse(report.code().httpError(), report.message(), report.dependents(), report.problems());
    }

    /** Recreates the exception that an agent reported. */
    public RuntimeException asException() {
        return switch (ErrorCode.named(error).orElse(ErrorCode.UNAVAILABLE)) {
            case INVALID_REQUEST -> new InvalidValueException(message);
            case NO_ROUTE ->
                new RefusedException(
                        ErrorCode.UNAVAILABLE,
                        "The agent is of an earlier build, which cannot do this. `reeve agent start` replaces it.");
            case ErrorCode code -> new RefusedException(code, message, requireNonNullElse(dependents, List.of()));
        };
    }
}
