package dev.reeve.agent.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.api.request.RequestHandler;
import dev.reeve.api.rest.RestRoutes;
import dev.reeve.api.web.PlainHttpServer;
import dev.reeve.manifest.spec.Endpoint;
import java.io.IOException;

/** Serves {@code /metrics} on the network, and nothing else. It is a server of its own, so no other route can leak into it. */
public final class MetricsServer {

    private MetricsServer() {}

    /** It lasts as long as the process. */
    public static void start(Endpoint endpoint, RequestHandler agent) throws IOException {
        PlainHttpServer.start("metrics", endpoint.host(), endpoint.port(), exchange -> {
            if (exchange.method().matches("GET|HEAD") && "/metrics".equals(exchange.path())) {
                RestRoutes.sendMetrics(exchange, agent);
            } else {
                exchange.answer(404, "text/plain", "Only GET /metrics is served here.\n".getBytes(UTF_8));
            }
        });
    }
}
