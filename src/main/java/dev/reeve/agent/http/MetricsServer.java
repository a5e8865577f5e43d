package dev.reeve.agent.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.api.AgentApi;
import dev.reeve.api.web.PlainHttpServer;
import dev.reeve.manifest.spec.Endpoint;
import java.io.IOException;

/** Serves {@code /metrics} on the network, and nothing else. It is a server of its own, so no other route can leak into it. */
public final class MetricsServer {
    static final String CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8";

    private MetricsServer() {}

    /** It lasts as long as the process. */
    public static void start(Endpoint endpoint, AgentApi agent) throws IOException {
        PlainHttpServer.start("metrics", endpoint.host(), endpoint.port(), exchange -> {
            if (exchange.method().matches("GET|HEAD") && "/metrics".equals(exchange.path())) {
                exchange.answer(200, CONTENT_TYPE, agent.metrics().getBytes(UTF_8));
            } else {
                exchange.answer(404, "text/plain", "Only GET /metrics is served here.\n".getBytes(UTF_8));
            }
        });
    }
}
