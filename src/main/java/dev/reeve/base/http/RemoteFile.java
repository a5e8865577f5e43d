package dev.reeve.base.http;

import dev.reeve.base.value.Values;
import java.net.InetAddress;
import java.net.URI;
import java.util.HashMap;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A file on a server, and how to ask for it. Only that server gets an {@code Authorization} among the headers, the
 * form or the client certificate.
 *
 * @param vouchedFor whether the user has said that plain HTTP will do for that server
 * @param withCertificate whether that server may have the registry's client certificate
 * @param form what to post; null to get
 */
public record RemoteFile(
        URI url,
        Map<String, String> headers,
        boolean vouchedFor,
        boolean withCertificate,
        @Nullable String form) {
    public static final String AUTHORIZATION = "Authorization";

    /** {@link URI} gives no host for a name with an underscore, which the storage behind a registry may have. */
    private static final Pattern AUTHORITY = Pattern.compile("(?:.*@)?(?:\\[(.+)]|([\\w.-]+))(?::(\\d{1,5})?)?");

    private static final int HTTP_PORT = 80;
    private static final int HTTPS_PORT = 443;

    public RemoteFile(URI url, Map<String, String> headers) {
        this(url, headers, false, false, null);
    }

    public RemoteFile with(String header, String value) {
        Map<String, String> more = new HashMap<>(headers);
        more.put(header, value);
        return new RemoteFile(url, more, vouchedFor, withCertificate, form);
    }

    /** With these headers, as far as another URL may have them. */
    public RemoteFile at(URI other) {
        Map<String, String> kept = new HashMap<>(headers);
        kept.remove(AUTHORIZATION);
        RemoteFile elsewhere = new RemoteFile(other, kept);
        return origin().equals(elsewhere.origin())
                ? new RemoteFile(other, headers, vouchedFor, withCertificate, form)
                : elsewhere;
    }

    /** The scheme, host and port, in one spelling. */
    public String origin() {
        return Values.fold(url.getScheme() + "://" + host() + ":" + port());
    }

    /** Without brackets. Empty if the URL has none. */
    String host() {
        Matcher parts = authority();
        return !parts.matches() ? "" : parts.group(1) != null ? parts.group(1) : parts.group(2);
    }

    int port() {
        return statedPort() >= 0 ? statedPort() : isHttps() ? HTTPS_PORT : HTTP_PORT;
    }

    /** -1 if the URL has none. */
    int statedPort() {
        Matcher parts = authority();
        return parts.matches() && parts.group(3) != null ? Integer.parseInt(parts.group(3)) : -1;
    }

    private Matcher authority() {
        return AUTHORITY.matcher(url.getRawAuthority() == null ? "" : url.getRawAuthority());
    }

    public boolean isHttps() {
        return "https".equalsIgnoreCase(url.getScheme());
    }

    /** Whether nobody on the way can read or change what is said. */
    public boolean isSecure() {
        return isHttps() || isLoopback();
    }

    public boolean isLoopback() {
        return host().equalsIgnoreCase("localhost")
                || NoProxy.literal(host())
                        .filter(InetAddress::isLoopbackAddress)
                        .isPresent();
    }

    /** Without a login or the query, which may hold a token. */
    @Override
    public String toString() {
        return url.getScheme() + "://" + String.valueOf(url.getRawAuthority()).replaceFirst(".*@", "")
                + url.getRawPath();
    }
}
