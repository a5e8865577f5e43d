package dev.reeve.server.site;

import java.util.function.Consumer;

/** Picks, from what a {@code reeve} command wrote to stderr, the line that says why it failed. */
final class RemoteErrorParser implements Consumer<String> {
    private static final String MARK = "error: ";

    private String own = "";
    private String quoted = "";
    private String last = "";

    @Override
    public synchronized void accept(String line) {
        if (own.isEmpty() && line.startsWith(MARK)) {
            own = line;
        } else if (quoted.isEmpty() && line.contains(MARK)) {
            quoted = line;
        }
        last = line;
    }

    /** Its own error; or else a manifest's, which follows a place. A build's output has such lines too. */
    synchronized String line() {
        return !own.isEmpty() ? own : !quoted.isEmpty() ? quoted : last;
    }
}
