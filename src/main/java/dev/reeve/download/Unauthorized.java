package dev.reeve.download;

import java.io.IOException;
import java.util.List;

/** The server answered 401. */
public final class Unauthorized extends IOException {
    private final Remote source;
    private final List<Challenge> challenges;
    private final String serverText;

    Unauthorized(String message, Remote source, List<Challenge> challenges, String serverText) {
        super(message);
        this.source = source;
        this.challenges = challenges;
        this.serverText = serverText;
    }

    /** What was refused, after any redirects. A server that a redirect led to has no claim to a login. */
    public Remote source() {
        return source;
    }

    public List<Challenge> challenges() {
        return challenges;
    }

    /** The server's own words in parentheses, after a space. Empty if it had none. */
    public String serverText() {
        return serverText;
    }
}
