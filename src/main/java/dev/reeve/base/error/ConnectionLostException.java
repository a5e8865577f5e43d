package dev.reeve.base.error;

import org.jspecify.annotations.Nullable;

/** A call that was cut off, or whose server lost its store. It may have taken effect, and another server may answer. */
public final class ConnectionLostException extends RuntimeException {
    public ConnectionLostException(String reason, @Nullable Throwable cause) {
        super(reason, cause);
    }
}
