package dev.reeve.runtime.shim;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.linux.Errno;
import dev.reeve.runtime.ProbeUnavailableException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.List;

/** A connection into a private network. A JVM cannot enter one, so a shim carries it, for as long as it is open. */
final class Tunnel {
    private static final int ACCEPT_TIMEOUT_MILLIS = 5000;

    private Tunnel() {}

    /** Only a {@link ConnectException} is the service's doing. */
    static Socket open(Facilities facilities, ShimRequest joining, InetSocketAddress address) throws IOException {
        try {
            return connect(facilities, joining, address);
        } catch (ConnectException refused) {
            throw refused;
        } catch (IOException failure) {
            throw new ProbeUnavailableException(failure);
        }
    }

    private static Socket connect(Facilities facilities, ShimRequest joining, InetSocketAddress address)
            throws IOException {
        try (ServerSocket door = new ServerSocket(0, 0, InetAddress.ofLiteral("127.0.0.1"))) {
            Process shim = facilities.start(List.of(
                    "tunnel",
                    Integer.toString(door.getLocalPort()),
                    address.getAddress().getHostAddress(),
                    Integer.toString(address.getPort())));
            Pairs answer;
            try (OutputStream _ = shim.getOutputStream();
                    InputStream output = shim.getInputStream();
                    InputStream _ = shim.getErrorStream()) {
                joining.sendTo(shim);
                answer = Pairs.parse(new String(output.readAllBytes(), UTF_8), "\n");
            }
            if (answer.number("port") == 0) {
                String reason =
                        answer.number("errno") == 0 ? "its shim exited" : Errno.describe((int) answer.number("errno"));
                throw answer.number("inside") == 1
                        ? new ConnectException(reason)
                        : new IOException("cannot enter its network: " + reason);
            }
            door.setSoTimeout(ACCEPT_TIMEOUT_MILLIS);
            while (true) {
                Socket caller = door.accept();
                if (caller.getPort() == answer.number("port")
                        && caller.getInetAddress().equals(door.getInetAddress())) {
                    return caller;
                }
                caller.close();
            }
        }
    }
}
