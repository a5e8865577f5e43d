package dev.reeve.base.http;

import java.io.IOException;

/** A failure that another try would only repeat. */
final class PermanentFailureException extends IOException {
    PermanentFailureException(String message) {
        super(message);
    }
}
