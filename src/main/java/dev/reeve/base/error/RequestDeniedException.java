package dev.reeve.base.error;

/** A request that a server refuses. {@code code} is for programs, and the message for people. */
public final class RequestDeniedException extends RuntimeException {
    private final int status;
    private final String code;

    public RequestDeniedException(int status, String code, String message) {
        super(message, null, false, false);
        this.status = status;
        this.code = code;
    }

    public int status() {
        return status;
    }

    public String code() {
        return code;
    }
}
