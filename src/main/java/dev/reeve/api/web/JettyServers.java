package dev.reeve.api.web;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.base.concurrent.Threads;
import java.io.IOException;
import org.eclipse.jetty.server.HttpConfiguration;
import org.eclipse.jetty.server.HttpConnectionFactory;
import org.eclipse.jetty.server.NetworkConnectionLimit;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.util.thread.QueuedThreadPool;
import org.jspecify.annotations.Nullable;

/** Sets up Jetty for Reeve's HTTP servers. */
public final class JettyServers {
    private static final int MAX_PLAIN_THREADS = 6;
    private static final int MAX_PLAIN_CONNECTIONS = 64;

    private JettyServers() {}

    /** The server keeps few threads while it is idle, and none of them delays the JVM's exit. */
    public static Server server(String name, int maxThreads) {
        QueuedThreadPool threads = new QueuedThreadPool(maxThreads, 2);
        threads.setName(name);
        threads.setDaemon(true);
        threads.setReservedThreads(0);
        return new Server(threads);
    }

    public static HttpConfiguration http() {
        HttpConfiguration http = new HttpConfiguration();
        http.setSendServerVersion(false);
        return http;
    }

    /**
     * Serves on a TCP port, without TLS, until the process exits. Each request gets a platform thread. Returns the port,
     * which the system chooses if it is 0. A null host means every address.
     */
    public static int startPlain(String name, @Nullable String host, int port, ExchangeHandler.Routes routes)
            throws IOException {
        Server server = server(name, MAX_PLAIN_THREADS);
        ServerConnector connector = new ServerConnector(server, 0, 1, new HttpConnectionFactory(http()));
        connector.setHost(host);
        connector.setPort(port);
        server.addConnector(connector);
        server.addBean(new NetworkConnectionLimit(MAX_PLAIN_CONNECTIONS, server));
        server.setHandler(new ExchangeHandler(request -> Threads.platform(name).start(request), routes));
        try {
            server.start();
        } catch (Exception failure) {
            Throwable cause = requireNonNullElse(failure.getCause(), failure);
            throw new IOException(requireNonNullElse(cause.getMessage(), "the address is unknown"), failure);
        }
        return connector.getLocalPort();
    }
}
