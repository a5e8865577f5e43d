package dev.reeve.base.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URI;
import java.net.URLEncoder;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** An HTTP request. For a {@link ClientConnection}, the URL needs only a path and a query. */
public record ClientRequest(
        String method,
        URI url,
        Map<String, String> headers,
        @Nullable String body) {
    /** {@code url} must already be escaped. */
    public static ClientRequest of(String method, String url) {
        return new ClientRequest(method, URI.create(url), Map.of(), null);
    }

    public ClientRequest withHeader(String name, String value) {
        Map<String, String> more = new LinkedHashMap<>(headers);
        more.put(name, value);
        return new ClientRequest(method, url, more, body);
    }

    /** Adds a query parameter, unless the value is null. A name may be repeated. */
    public ClientRequest withParameter(String name, @Nullable Object value) {
        if (value == null) {
            return this;
        }
        String separator = url.getRawQuery() == null ? "?" : "&";
        String parameter = name + "=" + URLEncoder.encode(value.toString(), UTF_8);
        return new ClientRequest(method, URI.create(url + separator + parameter), headers, body);
    }

    public ClientRequest withBody(String contentType, String text) {
        return new ClientRequest(method, url, headers, text).withHeader("Content-Type", contentType);
    }

    /** Omits the query, the headers and the body, which may contain credentials. */
    @Override
    public String toString() {
        return method + " " + url.getRawPath();
    }
}
