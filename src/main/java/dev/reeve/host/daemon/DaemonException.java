package dev.reeve.host.daemon;

/** A daemon could not be started, stopped or reached. The message is for the user. */
public final class DaemonException extends RuntimeException {
    public DaemonException(String message) {
        super(message);
    }

    public DaemonException(String message, Throwable cause) {
        super(message, cause);
    }
}
