package dev.reeve.base.http;

import java.io.IOException;
import java.util.Optional;

/** No request could be sent to the server. */
public final class ConnectionException extends IOException {
    public enum Kind {
        /** The connection or its TLS handshake was refused, dropped or not answered. A retry may succeed. */
        UNREACHABLE,
        /** The server answered the handshake with something other than TLS. */
        NOT_TLS,
        /** The server's certificate is not from a trusted authority. */
        UNTRUSTED,
        /** The server requires a client certificate, or rejected the one it got. */
        CLIENT_CERTIFICATE,
        /** The handshake failed for another permanent reason. */
        REJECTED
    }

    private final Kind kind;

    ConnectionException(Kind kind, String message, IOException cause) {
        super(message, cause);
        this.kind = kind;
    }

    /** Empty if the download failed in another way. */
    public static Optional<Kind> kindOf(IOException failure) {
        return failure.getCause() instanceof ConnectionException cause ? Optional.of(cause.kind) : Optional.empty();
    }

    public Kind kind() {
        return kind;
    }
}
