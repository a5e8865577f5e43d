package dev.reeve.base.http;

import java.io.IOException;
import java.util.Optional;

/** No request could be sent to the server. */
public final class ConnectionException extends IOException {
    public enum Kind {
        /** The connection or its TLS handshake was refused, dropped or not answered. Another try may succeed. */
        UNREACHABLE,
        /** It answered the handshake with something else than TLS. */
        NOT_TLS,
        /** No trusted authority vouches for its certificate. */
        UNTRUSTED,
        /** It wants a client certificate, or another than it got. */
        CLIENT_CERTIFICATE,
        /** The handshake failed for another reason that will not pass. */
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

    Kind kind() {
        return kind;
    }
}
