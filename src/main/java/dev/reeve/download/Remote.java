package dev.reeve.download;

import java.net.URI;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A file on a server, and how to ask for it. Only that server gets an {@code Authorization} among the headers.
 *
 * @param vouchedFor whether the user has said that plain HTTP will do for that server
 * @param form what to post; null to get
 */
public record Remote(
        URI url,
        Map<String, String> headers,
        boolean vouchedFor,
        @Nullable String form) {
    public static final String AUTHORIZATION = "Authorization";

    public Remote(URI url, Map<String, String> headers) {
        this(url, headers, false, null);
    }

    public Remote with(String header, String value) {
        Map<String, String> more = new HashMap<>(headers);
        more.put(header, value);
        return new Remote(url, more, vouchedFor, form);
    }

    /** With these headers, as far as another URL may have them. */
    public Remote at(URI other) {
        if (url.getScheme().equalsIgnoreCase(other.getScheme())
                && url.getRawAuthority().equalsIgnoreCase(other.getRawAuthority())) {
            return new Remote(other, headers, vouchedFor, form);
        }
        Map<String, String> kept = new HashMap<>(headers);
        kept.remove(AUTHORIZATION);
        return new Remote(other, kept);
    }

    /** Whether nobody on the way can read or change what is said. */
    public boolean isSecure() {
        return "https".equalsIgnoreCase(url.getScheme()) || isLoopback();
    }

    public boolean isLoopback() {
        return String.valueOf(url.getHost()).matches("localhost|127(\\.\\d+){3}|\\[::1]");
    }

    /** Without the query, which may hold a token. */
    @Override
    public String toString() {
        return url.getScheme() + "://" + url.getRawAuthority() + url.getRawPath();
    }
}
