package dev.reeve.agent.health;

import static java.util.Objects.requireNonNull;

import dev.reeve.base.linux.Threads;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Opens connections from where the service is, which may be a network of its own. */
interface ProbeDialer {
    /** Without a host: IPv4's loopback, then IPv6's, since "localhost" may have meant either to the service. */
    default Socket connect(@Nullable String host, int port) throws IOException, InterruptedException {
        List<InetAddress> addresses = host == null
                ? List.of(InetAddress.ofLiteral("127.0.0.1"), InetAddress.ofLiteral("::1"))
                : resolve(host);
        IOException first = null;
        for (InetAddress address : addresses) {
            try {
                return connect(new InetSocketAddress(address, port));
            } catch (IOException failure) {
                first = first == null ? failure : first;
            }
        }
        throw requireNonNull(first);
    }

    Socket connect(InetSocketAddress address) throws IOException, InterruptedException;

    private static List<InetAddress> resolve(String host) throws IOException, InterruptedException {
        try {
            return List.of(InetAddress.ofLiteral(host));
        } catch (IllegalArgumentException isName) {
            return Threads.abandonable("name lookup", () -> List.of(InetAddress.getAllByName(host)));
        }
    }
}
