package dev.reeve.health;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.reeve.manifest.spec.Probe;
import java.io.IOException;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.URI;
import java.util.Base64;
import javax.net.ssl.HttpsURLConnection;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Probes over HTTP and HTTPS. No proxy is used, and no redirect followed. */
final class HttpProbe {
    private static final int MAX_BODY_BYTES = 64 << 10;

    private HttpProbe() {}

    static void expectStatus(Probe.Http probe) throws IOException {
        HttpURLConnection connection = open(probe.url(), probe.trust());
        try {
            int status = status(connection);
            if (probe.status().stream().noneMatch(range -> range.contains(status))) {
                throw new IOException("status " + status + ", not "
                        + probe.status().stream().map(Object::toString).collect(joining(" or ")));
            }
        } finally {
            connection.disconnect();
        }
    }

    /** Its web interface answers even while its DNS server is down, so the status must say {@code running}. */
    static void expectAdGuardRunning(Probe.AdGuard probe) throws IOException {
        String base = probe.url().getRawPath().replaceFirst("(/control(/status)?)?/*$", "");
        HttpURLConnection connection = open(probe.url().resolve(base + "/control/status"), probe.trust());
        try {
            int status = status(connection);
            if (status != HttpURLConnection.HTTP_OK) {
                throw new IOException("status " + status
                        + switch (status) {
                            case HttpURLConnection.HTTP_UNAUTHORIZED, HttpURLConnection.HTTP_FORBIDDEN ->
                                "; put a valid USER:PASSWORD@ in the URL";
                            case HttpURLConnection.HTTP_MOVED_TEMP -> "; it may not be set up yet";
                            default -> "";
                        });
            }
            JsonNode running = JsonMapper.shared()
                    .readTree(connection.getInputStream().readNBytes(MAX_BODY_BYTES))
                    .path("running");
            if (!running.isBoolean() || !running.booleanValue()) {
                throw new IOException("its DNS server is not running");
            }
        } catch (JacksonException notJson) {
            throw new IOException("the answer is not AdGuard Home's status", notJson);
        } finally {
            connection.disconnect();
        }
    }

    private static int status(HttpURLConnection connection) throws IOException {
        int status = connection.getResponseCode();
        if (status < 0) {
            throw new IOException("the answer is not HTTP");
        }
        return status;
    }

    private static HttpURLConnection open(URI url, Probe.Trust trust) throws IOException {
        HttpURLConnection connection = (HttpURLConnection) url.toURL().openConnection(Proxy.NO_PROXY);
        connection.setInstanceFollowRedirects(false);
        connection.setRequestProperty("Connection", "close");
        connection.setRequestProperty("User-Agent", "reeve-probe");
        connection.setRequestProperty("Accept", "*/*");
        if (url.getUserInfo() != null) {
            connection.setRequestProperty(
                    "Authorization",
                    "Basic "
                            + Base64.getEncoder()
                                    .encodeToString(url.getUserInfo().getBytes(UTF_8)));
        }
        if (connection instanceof HttpsURLConnection secure) {
            Certificates.apply(trust, secure);
        }
        return connection;
    }
}
