package dev.reeve.download;

import java.io.IOException;

/** A failure that another try would only repeat. */
final class Refusal extends IOException {
    Refusal(String message) {
        super(message);
    }
}
