package dev.reeve.api.web;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.base.concurrent.Threads;
import java.io.IOException;
import org.eclipse.jetty.server.HttpConnectionFactory;
import org.eclipse.jetty.server.NetworkConnectionLimit;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.jspecify.annotations.Nullable;

/** Jetty on a TCP port, without TLS, until the process exits. Each request gets a platform thread. */
public final class PlainHttpServer {
    private static final int MAX_THREADS = 6;
    private static final int MAX_CONNECTIONS = 64;

    private PlainHttpServer() {}

    /** Returns the port, which the system chooses if it is 0. A null host means every address. */
    public static int start(String name, @Nullable String host, int port, ExchangeHandler.Routes routes)
            throws IOException {
        Server server = JettyServers.server(name, MAX_THREADS);
        ServerConnector connector = new ServerConnector(server, 0, 1, new HttpConnectionFactory(JettyServers.http()));
        connector.setHost(host);
        connector.setPort(port);
        server.addConnector(connector);
        server.addBean(new NetworkConnectionLimit(MAX_CONNECTIONS, server));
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
