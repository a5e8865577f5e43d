package dev.reeve.base.download;

import java.io.IOException;
import java.util.List;

/** The server answered 401. */
public final class UnauthorizedException extends IOException {
    private final RemoteFile source;
    private final List<AuthChallenge> challenges;
    private final String serverText;

    UnauthorizedException(String message, RemoteFile source, List<AuthChallenge> challenges, String serverText) {
        super(message);
        this.source = source;
        this.challenges = challenges;
        this.serverText = serverText;
    }

    /** The refused request, after any redirects. The target of a redirect must not be given a login. */
    public RemoteFile source() {
        return source;
    }

    public List<AuthChallenge> challenges() {
        return challenges;
    }

    /** The server's message in parentheses, after a space. Empty if it sent none. */
    public String serverText() {
        return serverText;
    }
}
