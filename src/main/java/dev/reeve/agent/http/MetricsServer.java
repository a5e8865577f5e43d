package dev.reeve.agent.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.reeve.api.AgentApi;
import dev.reeve.manifest.spec.Endpoint;
import java.io.IOException;
import org.eclipse.jetty.server.Handler;
import org.eclipse.jetty.server.HttpConfiguration;
import org.eclipse.jetty.server.HttpConnectionFactory;
import org.eclipse.jetty.server.NetworkConnectionLimit;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.util.Callback;
import org.eclipse.jetty.util.thread.QueuedThreadPool;

/** Serves {@code /metrics} on the network, and nothing else. It is a server of its own, so no other route can leak into it. */
public final class MetricsServer {
    static final String CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8";
    private static final int MAX_THREADS = 6;
    private static final int MAX_CONNECTIONS = 64;

    private MetricsServer() {}

    /** It lasts as long as the process. */
    public static void start(Endpoint endpoint, AgentApi agent) throws IOException {
        QueuedThreadPool threads = new QueuedThreadPool(MAX_THREADS, 2);
        threads.setName("metrics");
        threads.setDaemon(true);
        threads.setReservedThreads(0);
        Server server = new Server(threads);
        HttpConfiguration http = new HttpConfiguration();
        http.setSendServerVersion(false);
        ServerConnector connector = new ServerConnector(server, 0, 1, new HttpConnectionFactory(http));
        connector.setHost(endpoint.host());
        connector.setPort(endpoint.port());
        server.addConnector(connector);
        server.addBean(new NetworkConnectionLimit(MAX_CONNECTIONS, server));
        server.setHandler(new Handler.Abstract() {
            @Override
            public boolean handle(Request request, Response response, Callback callback)
                    throws IOException, InterruptedException {
                Exchange exchange = new Exchange(request, response, "");
                if (exchange.method().matches("GET|HEAD") && "/metrics".equals(exchange.path())) {
                    exchange.answer(200, CONTENT_TYPE, agent.metrics().getBytes(UTF_8));
                } else {
                    exchange.answer(404, "text/plain", "Only GET /metrics is served here.\n".getBytes(UTF_8));
                }
                callback.succeeded();
                return true;
            }
        });
        try {
            server.start();
        } catch (Exception failure) {
            Throwable cause = requireNonNullElse(failure.getCause(), failure);
            throw new IOException(requireNonNullElse(cause.getMessage(), "the address is unknown"), failure);
        }
    }
}
