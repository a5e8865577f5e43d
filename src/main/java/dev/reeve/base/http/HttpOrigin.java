package dev.reeve.base.http;

import static java.util.Objects.requireNonNullElse;

import java.net.URI;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The server that a URL names. The host has no brackets, and is empty if invalid. A missing port is -1. */
public record HttpOrigin(boolean isHttps, String host, int statedPort) {
    /** {@link URI} returns no host for a name with an underscore, which the storage behind a registry may have. */
    private static final Pattern AUTHORITY = Pattern.compile("(?:.*@)?(?:\\[(.+)]|([\\w.-]+))(?::(\\d{1,5})?)?");

    private static final int HTTP_PORT = 80;
    private static final int HTTPS_PORT = 443;

    public static HttpOrigin of(URI url) {
        boolean isHttps = "https".equalsIgnoreCase(url.getScheme());
        Matcher parts = AUTHORITY.matcher(requireNonNullElse(url.getRawAuthority(), ""));
        if (!parts.matches()) {
            return new HttpOrigin(isHttps, "", -1);
        }
        int port = parts.group(3) == null ? -1 : Integer.parseInt(parts.group(3));
        return new HttpOrigin(isHttps, requireNonNullElse(parts.group(1), parts.group(2)), port);
    }

    public int port() {
        return statedPort >= 0 ? statedPort : isHttps ? HTTPS_PORT : HTTP_PORT;
    }
}
