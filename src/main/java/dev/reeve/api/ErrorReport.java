package dev.reeve.api;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.reeve.base.error.ConnectionLostException;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.linux.Errno;
import dev.reeve.manifest.InvalidManifestException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.InvalidPathException;
import java.util.List;
import org.slf4j.LoggerFactory;

/** A failure as Reeve reports it. Commands, HTTP routes, GraphQL and the fleet's calls all derive their errors from this. */
public record ErrorReport(
        ErrorCode code,
        String message,
        @JsonInclude(JsonInclude.Include.NON_EMPTY) List<String> dependents,
        @JsonInclude(JsonInclude.Include.NON_EMPTY) List<ProblemRecord> problems) {
    public ErrorReport(ErrorCode code, String message) {
        this(code, message, List.of(), List.of());
    }

    /** The only place that classifies exceptions. Any exception that it does not list is a bug. */
    public static ErrorReport of(Throwable failure) {
        String message = String.valueOf(failure.getMessage());
        return switch (failure) {
            case RefusedException refused -> new ErrorReport(refused.code(), message, refused.dependents(), List.of());
            case InvalidValueException _, InvalidPathException _ -> new ErrorReport(ErrorCode.INVALID_REQUEST, message);
            case InvalidManifestException invalid ->
                new ErrorReport(ErrorCode.INVALID_MANIFEST, message, List.of(), ProblemRecord.of(invalid.problems()));
            case ConnectionLostException _ -> new ErrorReport(ErrorCode.CONNECTION_LOST, message);
            case IOException io -> new ErrorReport(ErrorCode.IO_ERROR, Errno.explain(io));
            case UncheckedIOException wrapped -> of(requireNonNull(wrapped.getCause()));
            case InterruptedException _ -> new ErrorReport(ErrorCode.INTERRUPTED, "Interrupted.");
            default ->
                new ErrorReport(
                        ErrorCode.INTERNAL, "This is a bug in Reeve: " + failure + ". Add --debug to see where.");
        };
    }

    /** Like {@link #of}, for a daemon's client. The details of a bug go to the daemon's log instead of the client. */
    public static ErrorReport forClient(Throwable failure, String request) {
        ErrorReport report = of(failure);
        if (report.code != ErrorCode.INTERNAL) {
            return report;
        }
        LoggerFactory.getLogger(ErrorReport.class).error("{} failed", request, failure);
        return new ErrorReport(ErrorCode.INTERNAL, "This is a bug in Reeve. The daemon's log has the details.");
    }
}
