package dev.reeve.agent.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.api.request.RequestHandler;
import dev.reeve.api.rest.RestRoutes;
import dev.reeve.api.web.JettyServers;
import dev.reeve.manifest.spec.Endpoint;
import java.io.IOException;

/** Serves {@code /metrics} on the network, from a separate server so that no other route is exposed by mistake. */
public final class MetricsServer {
    private MetricsServer() {}

    /** The server runs until the process ends. */
    public static void start(Endpoint endpoint, RequestHandler agent) throws IOException {
        JettyServers.startPlain("metrics", endpoint.host(), endpoint.port(), exchange -> {
            if (exchange.method().matches("GET|HEAD") && "/metrics".equals(exchange.path())) {
                RestRoutes.sendMetrics(exchange, agent);
            } else {
                exchange.answer(404, "text/plain", "Only GET /metrics is served here.\n".getBytes(UTF_8));
            }
        });
    }
}
