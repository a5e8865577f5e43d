package dev.reeve.base.download;

import dev.reeve.base.http.HttpOrigin;
import dev.reeve.base.value.Values;
import java.io.IOException;
import java.net.InetAddress;
import java.net.URI;
import java.net.URISyntaxException;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A file on a server, and how to request it. The {@code Authorization} header, the form and the client certificate are
 * sent only to that server.
 *
 * @param allowsPlainHttp whether the user has allowed plain HTTP for that server
 * @param withCertificate whether that server may have the registry's client certificate
 * @param form the body of a POST; null for a GET
 */
public record RemoteFile(
        URI url,
        Map<String, String> headers,
        boolean allowsPlainHttp,
        boolean withCertificate,
        @Nullable String form) {
    public static final String AUTHORIZATION = "Authorization";

    public RemoteFile(URI url, Map<String, String> headers) {
        this(url, headers, false, false, null);
    }

    public static URI parseUrl(String text) throws IOException {
        try {
            return new URI(text);
        } catch (URISyntaxException malformed) {
            throw new IOException(Values.quote(text) + " is not a URL", malformed);
        }
    }

    /** The request for a URL that may be relative to this one. */
    public RemoteFile resolve(String reference) throws IOException {
        return withUrl(url.resolve(parseUrl(reference)));
    }

    public RemoteFile withHeader(String header, String value) {
        Map<String, String> more = new HashMap<>(headers);
        more.put(header, value);
        return new RemoteFile(url, more, allowsPlainHttp, withCertificate, form);
    }

    /** The same request for another URL. Credentials are kept only if the origin is the same. */
    public RemoteFile withUrl(URI other) {
        Map<String, String> kept = new HashMap<>(headers);
        kept.remove(AUTHORIZATION);
        RemoteFile elsewhere = new RemoteFile(other, kept);
        return origin().equals(elsewhere.origin())
                ? new RemoteFile(other, headers, allowsPlainHttp, withCertificate, form)
                : elsewhere;
    }

    /** The scheme, host and port, in canonical form. */
    public String origin() {
        return Values.normalize(url.getScheme() + "://" + host() + ":" + port());
    }

    String host() {
        return HttpOrigin.of(url).host();
    }

    int port() {
        return HttpOrigin.of(url).port();
    }

    public boolean isHttps() {
        return "https".equalsIgnoreCase(url.getScheme());
    }

    /** Whether the traffic is safe from being read or changed in transit. */
    public boolean isSecure() {
        return isHttps() || isLoopback();
    }

    public boolean isLoopback() {
        return host().equalsIgnoreCase("localhost")
                || Values.ipAddress(host())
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
