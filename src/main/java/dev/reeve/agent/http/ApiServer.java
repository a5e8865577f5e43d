package dev.reeve.agent.http;

import static java.util.Objects.requireNonNull;

import dev.reeve.api.request.Caller;
import dev.reeve.api.request.GuardedHandler;
import dev.reeve.api.rest.RouteDispatcher;
import dev.reeve.api.web.ExchangeHandler;
import dev.reeve.api.web.JettyServers;
import dev.reeve.base.concurrent.Threads;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.UnixSockets;
import dev.reeve.host.loader.LocalHost;
import java.io.Closeable;
import java.io.IOException;
import java.lang.invoke.MethodHandles;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.nio.file.attribute.UserPrincipal;
import java.util.List;
import org.eclipse.jetty.http.HttpGenerator;
import org.eclipse.jetty.http.HttpParser;
import org.eclipse.jetty.server.HttpConfiguration;
import org.eclipse.jetty.server.HttpConnectionFactory;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.unixdomain.server.UnixDomainServerConnector;
import org.eclipse.jetty.util.HostPort;

/** Jetty on the agent's socket. It admits only the socket's owner and root, and gives each request a platform thread. */
public final class ApiServer implements Closeable {
    private static final int MAX_THREADS = 8; // they only read and write; requests wait on threads of their own
    private static final int BACKLOG = 1024;

    private final Path socket;
    private final Server server;
    private final UnixDomainServerConnector connector;

    /** Has no side effects. Most of Jetty's start-up time is spent here, so run it in parallel with other work. */
    public ApiServer(Path socket) {
        this.socket = socket;
        server = JettyServers.server("http", MAX_THREADS);
        HttpConfiguration http = JettyServers.http();
        http.setSendDateHeader(false);
        http.setServerAuthority(new HostPort("reeve")); // for a request without a Host header
        connector = new UnixDomainServerConnector(server, 0, 1, new HttpConnectionFactory(http));
        connector.setIdleTimeout(0); // a follower may be idle for days
        connector.setAcceptQueueSize(BACKLOG);
        server.addConnector(connector);
        try {
            // Their tables would otherwise be built during the first request.
            MethodHandles.lookup().ensureInitialized(HttpParser.class);
            MethodHandles.lookup().ensureInitialized(HttpGenerator.class);
        } catch (IllegalAccessException impossible) {
            throw new IllegalStateException(impossible);
        }
    }

    /** Call only with the daemon's lock held: an existing socket is assumed to be stale. */
    public void listen(GuardedHandler<?> agent, LocalHost host, CommandRunner commands, String build, Runnable exit)
            throws IOException {
        Directories.createPrivate(requireNonNull(socket.getParent()));
        Files.deleteIfExists(socket);
        RouteDispatcher routes = new RouteDispatcher(
                new AgentRoutes(host, exchange -> new CommandChannel(exchange).run(agent, commands, build), exit)
                        .table());
        List<UserPrincipal> allowed = List.of(Files.getOwner(Path.of("/proc/self")), Files.getOwner(Path.of("/proc")));
        server.setHandler(new ExchangeHandler(
                request -> Threads.platform("request").start(request), exchange -> {
                    UserPrincipal user = exchange.peer().unixUser();
                    if (!allowed.contains(user)) {
                        throw new RefusedException(
                                ErrorCode.FORBIDDEN, "Only the agent's own user and root may use this socket.");
                    }
                    exchange.setUser(user.getName());
                    routes.dispatch(exchange, agent.forCaller(Caller.local(user.getName(), null)));
                }));
        UnixSockets.withAddress(socket, address -> {
            connector.setUnixDomainPath(address);
            try {
                server.start();
            } catch (Exception failure) {
                throw new IOException("cannot listen on " + socket + ": " + failure.getMessage(), failure);
            }
            return address;
        });
        Files.setPosixFilePermissions(socket, PosixFilePermissions.fromString("rw-------"));
    }

    /** Only removes the socket file. Open connections end with the process, which their clients must cope with anyway. */
    @Override
    public void close() throws IOException {
        Files.deleteIfExists(socket);
    }
}
