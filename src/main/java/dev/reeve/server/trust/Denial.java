package dev.reeve.server.trust;

/** A request that a server refuses. {@code code} is for programs, and the message for people. */
public final class Denial extends RuntimeException {
    private final int status;
    private final String code;

    public Denial(int status, String code, String message) {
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
