package dev.reeve.base.http;

import java.io.IOException;

/** A failure that a retry would not fix. */
public final class PermanentFailureException extends IOException {
    public PermanentFailureException(String message) {
        super(message);
    }
}
