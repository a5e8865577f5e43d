package dev.reeve.base.error;

import java.util.List;

/** A command or request that cannot be carried out. The code is for programs, and the message is for the user. */
public final class RefusedException extends RuntimeException {
    private final ErrorCode code;
    private final String reason;
    private final List<String> dependents;

    public RefusedException(ErrorCode code, String message) {
        this(code, message, List.of());
    }

    public RefusedException(ErrorCode code, String message, Throwable cause) {
        this(code, message);
        initCause(cause);
    }

    public RefusedException(ErrorCode code, String message, List<String> dependents) {
        this(code, message, message, dependents);
    }

    private RefusedException(ErrorCode code, String message, String reason, List<String> dependents) {
        super(message);
        this.code = code;
        this.reason = reason;
        this.dependents = dependents;
    }

    /** Adds to the reason, which has no final full stop, that the command changed nothing. */
    public static RefusedException beforeAnyChange(ErrorCode code, String reason) {
        return new RefusedException(code, reason + ". Nothing was changed.", reason, List.of());
    }

    /** The message without the assurance of {@link #beforeAnyChange}, which applies only to commands. */
    public String reason() {
        return reason;
    }

    public ErrorCode code() {
        return code;
    }

    /** The running services that prevent a stop, if that is the reason. */
    public List<String> dependents() {
        return dependents;
    }
}
