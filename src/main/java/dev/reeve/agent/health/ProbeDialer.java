package dev.reeve.agent.health;

import static java.util.Objects.requireNonNull;

import dev.reeve.base.concurrent.Threads;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Opens connections from inside the service's network, which may be private. */
interface ProbeDialer {
    /**
     * Connects to the first address that answers. With no host it tries 127.0.0.1 and then ::1, because the service may
     * have resolved "localhost" to either.
     */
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
            return Threads.runAbandonable("name lookup", () -> List.of(InetAddress.getAllByName(host)));
        }
    }
}
