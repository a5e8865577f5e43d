package dev.reeve.server.http;

import dev.reeve.api.wire.ServerDialer;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.http.ClientRequest;
import dev.reeve.base.http.ClientResponse;
import dev.reeve.base.json.Json;
import dev.reeve.base.tls.PinnedTrustManager;
import dev.reeve.base.value.Durations;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.ServerAddress;
import dev.reeve.manifest.ServerNames;
import java.io.IOException;
import java.io.InputStream;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;

/** Requests a server's health and specs. */
public record ServerClient(ServerAddress address, PinnedTrustManager pin) {
    static final String HEALTHY = "{\"status\":\"ok\"}";

    private static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(5);
    private static final Duration READ_TIMEOUT = Duration.ofMinutes(2);
    private static final int MAX_ANSWER_BYTES = 16 << 10;
    private static final int OK = 200;
    private static final int UNAVAILABLE = 503;

    /** Returns the server's description of itself. If its fleet is out of service, a second line gives the reason. */
    String health(Duration timeout) throws IOException {
        try (ClientResponse response = send(ClientRequest.of("GET", "/health"), timeout)) {
            String answer = response.text(MAX_ANSWER_BYTES);
            String about = response.header(ServerRoutes.ABOUT);
            if (response.status() == UNAVAILABLE && !about.isEmpty()) {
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

    /** Throws {@link RefusedException} for a failure that a retry would not fix. */
    public InputStream bundle(String token, String node, String have) throws IOException {
        ClientRequest request = ClientRequest.of("GET", "/spec/" + ServerNames.node(node) + "/parcel")
                .withParameter("have", have)
                .withHeader("Authorization", "Bearer " + token);
        ClientResponse response = send(request, READ_TIMEOUT);
        int status = response.status();
        if (status == OK) {
            return response.body();
        }
        try (response) {
            JsonNode refusal = Json.read(response.text(MAX_ANSWER_BYTES), JsonNode.class);
            String message = refusal.path("message").asString("status " + status);
            if (status == UNAVAILABLE) {
                throw new IOException(message);
            }
            throw new RefusedException(
                    ErrorCode.named(refusal.path("error").asString("")).orElse(ErrorCode.FORBIDDEN),
                    address + " refused: " + message);
        } catch (JacksonException notJson) {
            throw new IOException("status " + status, notJson);
        }
    }

    private ClientResponse send(ClientRequest request, Duration timeout) throws IOException {
        Duration connectTimeout = Collections.min(List.of(timeout, CONNECT_TIMEOUT));
        return new ServerDialer(pin, null, null).send(address, request, connectTimeout, timeout);
    }
}
