package dev.reeve.agent.health;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.reeve.base.http.ClientConnection;
import dev.reeve.base.http.ClientRequest;
import dev.reeve.base.http.ClientResponse;
import dev.reeve.base.http.HttpOrigin;
import dev.reeve.manifest.spec.Probe;
import java.io.IOException;
import java.net.HttpURLConnection;
import java.net.Socket;
import java.net.URI;
import java.util.Base64;
import java.util.Map;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Probes over HTTP and HTTPS. It uses no proxy, and follows no redirects. */
record HttpProbe(ProbeDialer dialer) {
    private static final int MAX_BODY_BYTES = 64 << 10;
    private static final Map<String, String> HEADERS = Map.of("User-Agent", "reeve-probe", "Accept", "*/*");

    void expectStatus(Probe.Http probe) throws IOException, InterruptedException {
        int status;
        try (ClientResponse response = get(probe.url(), probe.trust())) {
            status = response.status();
        }
        if (probe.status().stream().noneMatch(range -> range.contains(status))) {
            throw new IOException("status " + status + ", not "
                    + probe.status().stream().map(Object::toString).collect(joining(" or ")));
        }
    }

    /** Reads AdGuard Home's status, because its web interface answers even while its DNS server is down. */
    void expectAdGuardRunning(Probe.AdGuard probe) throws IOException, InterruptedException {
        String base = probe.url().getRawPath().replaceFirst("(/control(/status)?)?/*$", "");
        try (ClientResponse response = get(probe.url().resolve(base + "/control/status"), probe.trust())) {
            if (response.status() != HttpURLConnection.HTTP_OK) {
                String hint = switch (response.status()) {
                    case HttpURLConnection.HTTP_UNAUTHORIZED, HttpURLConnection.HTTP_FORBIDDEN ->
                        "; put a valid USER:PASSWORD@ in the URL";
                    case HttpURLConnection.HTTP_MOVED_TEMP -> "; it may not be set up yet";
                    default -> "";
                };
                throw new IOException("status " + response.status() + hint);
            }
            JsonNode running =
                    JsonMapper.shared().readTree(response.text(MAX_BODY_BYTES)).path("running");
            if (!running.isBoolean() || !running.booleanValue()) {
                throw new IOException("its DNS server is not running");
            }
        } catch (JacksonException notJson) {
            throw new IOException("the answer is not AdGuard Home's status", notJson);
        }
    }

    private ClientResponse get(URI url, Probe.Trust trust) throws IOException, InterruptedException {
        ClientRequest request = new ClientRequest("GET", url, HEADERS, null);
        if (url.getUserInfo() != null) {
            String login = Base64.getEncoder().encodeToString(url.getUserInfo().getBytes(UTF_8));
            request = request.withHeader("Authorization", "Basic " + login);
        }
        HttpOrigin origin = HttpOrigin.of(url);
        Socket socket = dialer.connect(origin.host(), origin.port());
        try {
            ClientConnection connection = origin.isHttps()
                    ? ClientConnection.overTls(ProbeTrust.secure(socket, origin.host(), trust), socket)
                    : ClientConnection.over(socket);
            return connection.send(request);
        } catch (IOException | RuntimeException failure) {
            socket.close();
            throw failure;
        }
    }
}
