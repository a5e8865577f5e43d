package dev.reeve.server.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.json.Json;
import dev.reeve.base.tls.PinnedTrustManager;
import dev.reeve.base.value.Durations;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.ServerAddress;
import dev.reeve.manifest.ServerNames;
import java.io.IOException;
import java.io.InputStream;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.SocketTimeoutException;
import java.net.URI;
import java.time.Duration;
import javax.net.ssl.HttpsURLConnection;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;

/** Asks one server, which it knows by its authority and not by its name. */
public record ServerClient(ServerAddress address, PinnedTrustManager pin) {
    static final String HEALTHY = "{\"status\":\"ok\"}";

    private static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(5);
    private static final Duration READ_TIMEOUT = Duration.ofMinutes(2);
    private static final int MAX_ANSWER_BYTES = 16 << 10;

    /** Returns what it says of itself, and on a second line why its fleet is out of service, if it is. */
    String health(Duration timeout) throws IOException {
        HttpURLConnection connection = open("/health", timeout);
        try (InputStream body = connection.getResponseCode() == HttpURLConnection.HTTP_UNAVAILABLE
                ? requireNonNullElse(connection.getErrorStream(), InputStream.nullInputStream())
                : connection.getInputStream()) {
            String answer = new String(body.readNBytes(MAX_ANSWER_BYTES), UTF_8);
            String about = requireNonNullElse(connection.getHeaderField(ServerRoutes.ABOUT), "");
            if (connection.getResponseCode() == HttpURLConnection.HTTP_UNAVAILABLE && !about.isEmpty()) {
                return about + "\n"
                        + Json.read(answer, JsonNode.class).path("message").asString(answer);
            }
            if (!answer.equals(HEALTHY)) {
                throw new IOException("it answered " + Values.quote(answer));
            }
            return about;
        } catch (JacksonException malformed) {
            throw new IOException("its answer is malformed", malformed);
        } catch (SocketTimeoutException late) {
            throw new IOException("no answer within " + Durations.format(timeout), late);
        }
    }

    /** Throws {@link RefusedException} for what another try would only repeat. */
    public InputStream parcel(String token, String node, String have) throws IOException {
        HttpURLConnection connection = open("/spec/" + ServerNames.node(node) + "/parcel?have=" + have, READ_TIMEOUT);
        connection.setRequestProperty("Authorization", "Bearer " + token);
        int status = connection.getResponseCode();
        if (status == HttpURLConnection.HTTP_OK) {
            return connection.getInputStream();
        }
        try (InputStream body = requireNonNullElse(connection.getErrorStream(), InputStream.nullInputStream())) {
            JsonNode refusal = Json.read(new String(body.readNBytes(MAX_ANSWER_BYTES), UTF_8), JsonNode.class);
            String message = refusal.path("message").asString("status " + status);
            if (status == HttpURLConnection.HTTP_UNAVAILABLE) {
                throw new IOException(message);
            }
            throw new RefusedException(
                    ErrorCode.named(refusal.path("error").asString("")).orElse(ErrorCode.FORBIDDEN),
                    address + " refused: " + message);
        } catch (JacksonException notItsOwn) {
            throw new IOException("status " + status, notItsOwn);
        }
    }

    @SuppressWarnings("InsecureCryptoUsage") // the pin stands in for a name
    private HttpURLConnection open(String path, Duration timeout) throws IOException {
        HttpsURLConnection connection =
                (HttpsURLConnection) URI.create(address + path).toURL().openConnection(Proxy.NO_PROXY);
        connection.setSSLSocketFactory(pin.sockets());
        connection.setHostnameVerifier((_, _) -> true);
        connection.setInstanceFollowRedirects(false);
        connection.setConnectTimeout((int) Math.min(timeout.toMillis(), CONNECT_TIMEOUT.toMillis()));
        connection.setReadTimeout((int) timeout.toMillis());
        connection.setRequestProperty("Connection", "close");
        return connection;
    }
}
