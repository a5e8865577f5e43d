package dev.reeve.api.web;

import org.eclipse.jetty.server.HttpConfiguration;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.util.thread.QueuedThreadPool;

/** The Jetty settings that all of Reeve's HTTP servers share. */
public final class JettyServers {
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
}
