package dev.reeve.driver;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.base.linux.Errno;
import dev.reeve.host.shim.HostCapabilities;
import dev.reeve.host.shim.KeyValueText;
import dev.reeve.host.shim.ShimRequest;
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
final class NetworkTunnel {
    private static final int ACCEPT_TIMEOUT_MILLIS = 5000;

    private NetworkTunnel() {}

    /** Only a {@link ConnectException} is the service's doing. */
    static Socket open(HostCapabilities capabilities, ShimRequest joining, InetSocketAddress address)
            throws IOException {
        try {
            return connect(capabilities, joining, address);
        } catch (ConnectException refused) {
            throw refused;
        } catch (IOException failure) {
            throw new ProbeUnavailableException(failure);
        }
    }

    private static Socket connect(HostCapabilities capabilities, ShimRequest joining, InetSocketAddress address)
            throws IOException {
        try (ServerSocket door = new ServerSocket(0, 0, InetAddress.ofLiteral("127.0.0.1"))) {
            Process shim = capabilities.start(List.of(
                    "tunnel",
                    Integer.toString(door.getLocalPort()),
                    address.getAddress().getHostAddress(),
                    Integer.toString(address.getPort())));
            KeyValueText answer;
            try (OutputStream _ = shim.getOutputStream();
                    InputStream output = shim.getInputStream();
                    InputStream _ = shim.getErrorStream()) {
                joining.sendTo(shim);
                answer = KeyValueText.parse(new String(output.readAllBytes(), UTF_8), "\n");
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
