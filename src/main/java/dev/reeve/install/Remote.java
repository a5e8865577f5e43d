package dev.reeve.install;

import java.net.URI;
import java.util.HashMap;
import java.util.Map;

/** A file on a server, and the headers to ask for it with. Only that server gets an {@code Authorization} among them. */
record Remote(URI url, Map<String, String> headers) {
    static final String AUTHORIZATION = "Authorization";

    Remote with(String header, String value) {
        Map<String, String> more = new HashMap<>(headers);
        more.put(header, value);
        return new Remote(url, more);
    }

    /** With these headers, as far as another URL may have them. */
    Remote at(URI other) {
        Map<String, String> kept = new HashMap<>(headers);
        if (!url.getScheme().equalsIgnoreCase(other.getScheme())
                || !url.getRawAuthority().equalsIgnoreCase(other.getRawAuthority())) {
            kept.remove(AUTHORIZATION);
        }
        return new Remote(other, kept);
    }

    /** Whether nobody on the way can read or change what is said. */
    boolean isSecure() {
        return "https".equalsIgnoreCase(url.getScheme()) || isLoopback();
    }

    boolean isLoopback() {
        return String.valueOf(url.getHost()).matches("localhost|127(\\.\\d+){3}|\\[::1]");
    }

    /** Without the query, which may hold a token. */
    @Override
    public String toString() {
        return url.getScheme() + "://" + url.getRawAuthority() + url.getRawPath();
    }
}
