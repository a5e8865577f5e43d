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
import java.net.Proxy;
import java.net.ServerSocket;
import java.net.Socket;

/** Opens TCP connections to a service, on the host's network or in a private one. */
final class ProbeSockets {
    private static final int ACCEPT_TIMEOUT_MILLIS = 5000;

    private ProbeSockets() {}

    static Socket direct(InetSocketAddress address) throws IOException {
        Socket socket = new Socket(Proxy.NO_PROXY);
        try {
            socket.connect(address);
            // If nothing is listening, the kernel can pick the target port as the source and connect it to itself.
            if (socket.getLocalSocketAddress().equals(socket.getRemoteSocketAddress())) {
                socket.setSoLinger(true, 0);
                throw new ConnectException("Connection refused");
            }
            return socket;
        } catch (IOException failure) {
            socket.close();
            throw failure;
        }
    }

    /** A JVM cannot enter a network namespace, so a shim relays. Only a {@link ConnectException} is the service's fault. */
    static Socket tunnelled(HostCapabilities capabilities, ShimRequest request, InetSocketAddress address)
            throws IOException {

        try (ServerSocket listener = new ServerSocket(0, 0, InetAddress.ofLiteral("127.0.0.1"))) {
            String host = address.getAddress().getHostAddress();
            Process shim = capabilities.start("tunnel", listener.getLocalPort(), host, address.getPort());
            KeyValueText answer;
            try (OutputStream _ = shim.getOutputStream();
                    InputStream output = shim.getInputStream();
                    InputStream _ = shim.getErrorStream()) {
                request.sendTo(shim);
                answer = KeyValueText.parse(new String(output.readAllBytes(), UTF_8), "\n");
            }
            if (answer.number("port") == 0) {
                int errno = (int) answer.number("errno");
                String reason = errno == 0 ? "its shim exited" : Errno.describe(errno);
                throw answer.number("inside") == 1
                        ? new ConnectException(reason)
                        : new IOException("cannot enter its network: " + reason);
            }
            listener.setSoTimeout(ACCEPT_TIMEOUT_MILLIS);
            while (true) {
                Socket accepted = listener.accept();
                if (accepted.getPort() == answer.number("port")
                        && accepted.getInetAddress().equals(listener.getInetAddress())) {
                    return accepted;
                }
                accepted.close();
            }
        } catch (ConnectException refused) {
            throw refused;
        } catch (IOException failure) {
            throw new ProbeUnavailableException(failure);
        }
    }
}
