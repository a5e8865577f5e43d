package dev.reeve.agent.health;

import static java.util.stream.Collectors.joining;

import dev.reeve.manifest.spec.Probe;
import java.io.IOException;
import java.net.HttpURLConnection;
import java.net.Socket;
import java.net.URI;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Probes over HTTP and HTTPS. No proxy is used, and no redirect followed. */
record HttpProbe(ProbeDialer dialer) {
    private static final int MAX_BODY_BYTES = 64 << 10;
    private static final int HTTP_PORT = 80;
    private static final int HTTPS_PORT = 443;

    void expectStatus(Probe.Http probe) throws IOException, InterruptedException {
        int status = get(probe.url(), probe.trust(), 0).status();
        if (probe.status().stream().noneMatch(range -> range.contains(status))) {
            throw new IOException("status " + status + ", not "
                    + probe.status().stream().map(Object::toString).collect(joining(" or ")));
        }
    }

    /** Its web interface answers even while its DNS server is down, so the status must say {@code running}. */
    void expectAdGuardRunning(Probe.AdGuard probe) throws IOException, InterruptedException {
        String base = probe.url().getRawPath().replaceFirst("(/control(/status)?)?/*$", "");
        HttpProbeResponse answer = get(probe.url().resolve(base + "/control/status"), probe.trust(), MAX_BODY_BYTES);
        if (answer.status() != HttpURLConnection.HTTP_OK) {
            throw new IOException("status " + answer.status()
                    + switch (answer.status()) {
                        case HttpURLConnection.HTTP_UNAUTHORIZED, HttpURLConnection.HTTP_FORBIDDEN ->
                            "; put a valid USER:PASSWORD@ in the URL";
                        case HttpURLConnection.HTTP_MOVED_TEMP -> "; it may not be set up yet";
                        default -> "";
                    });
        }
        try {
            JsonNode running = JsonMapper.shared().readTree(answer.body()).path("running");
            if (!running.isBoolean() || !running.booleanValue()) {
                throw new IOException("its DNS server is not running");
            }
        } catch (JacksonException notJson) {
            throw new IOException("the answer is not AdGuard Home's status", notJson);
        }
    }

    private HttpProbeResponse get(URI url, Probe.Trust trust, int wantedBytes)
            throws IOException, InterruptedException {
        boolean secure = url.getScheme().equals("https");
        String host = url.getHost().replaceAll("[\\[\\]]", "");
        int port = url.getPort() >= 0 ? url.getPort() : secure ? HTTPS_PORT : HTTP_PORT;
        try (Socket socket = dialer.connect(host, port)) {
            return HttpProbeResponse.get(secure ? ProbeTrust.secure(socket, host, trust) : socket, url, wantedBytes);
        }
    }
}
