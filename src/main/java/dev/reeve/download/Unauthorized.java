package dev.reeve.download;

import java.io.IOException;

/** The server answered 401. */
public final class Unauthorized extends IOException {
    private final String challenge;
    private final boolean fromElsewhere;

    Unauthorized(String message, String challenge, boolean fromElsewhere) {
        super(message);
        this.fromElsewhere = fromElsewhere;
        this.challenge = challenge;
    }

    /** Whether it was a server that a redirect led to, which has no claim to a login. */
    public boolean isFromElsewhere() {
        return fromElsewhere;
    }

    /** Its {@code WWW-Authenticate}; empty without one. */
    public String challenge() {
        return challenge;
    }
}
