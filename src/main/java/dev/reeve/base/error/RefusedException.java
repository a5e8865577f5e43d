package dev.reeve.base.error;

import java.util.List;

/** A command or request that cannot be carried out. The code is for programs, and the message is for the user. */
public final class RefusedException extends RuntimeException {
    private final ErrorCode code;
    private final List<String> dependents;

    public RefusedException(ErrorCode code, String message) {
        this(code, message, List.of());
    }

    public RefusedException(ErrorCode code, String message, Throwable cause) {
        this(code, message);
        initCause(cause);
    }

    public RefusedException(ErrorCode code, String message, List<String> dependents) {
        super(message);
        this.code = code;
        this.dependents = dependents;
    }

    public ErrorCode code() {
        return code;
    }

    /** The running services that prevent a stop, if that is the reason. */
    public List<String> dependents() {
        return dependents;
    }
}
