package dev.reeve.agent.node;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.api.wire.ServerDialer;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.json.Json;
import dev.reeve.base.tls.CertificateAuthority;
import dev.reeve.base.tls.CertificateIssuer;
import dev.reeve.base.tls.Pem;
import dev.reeve.manifest.ServerAddress;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;

/** A TLS server on the loopback address that answers each request with JSON, and then closes the connection. */
final class FakeFleetServer implements AutoCloseable {
    record Reply(int status, Object body) {
        static Reply error(int status, ErrorCode code, String message) {
            return new Reply(status, Map.of("error", code.id(), "message", message));
        }
    }

    /** The bodies of the requests so far. That of a link is empty. */
    final List<String> requests = new CopyOnWriteArrayList<>();

    volatile Function<String, Reply> handler;
    private final ServerSocket listener;

    FakeFleetServer(CertificateAuthority authority, Path directory, Function<String, Reply> handler)
            throws IOException, GeneralSecurityException {
        this.handler = handler;
        Path server = Files.writeString(
                directory.resolve("server.pem"),
                CertificateIssuer.issueServer(authority, "server", Set.of("localhost")));
        Path root = Files.writeString(directory.resolve("authority.pem"), authority.certificate());
        KeyStore store = KeyStore.getInstance("JKS");
        store.load(null, null);
        store.setKeyEntry("server", Pem.key(server), new char[0], new X509Certificate[] {
            Pem.certificate(server), Pem.certificate(root)
        });
        KeyManagerFactory keys = KeyManagerFactory.getInstance("SunX509");
        keys.init(store, new char[0]);
        SSLContext context = SSLContext.getInstance("TLS");
        context.init(keys.getKeyManagers(), null, null);
        listener = context.getServerSocketFactory().createServerSocket(0, 0, InetAddress.getLoopbackAddress());
        Thread.startVirtualThread(this::serve);
    }

    ServerAddress address() {
        return new ServerAddress(listener.getInetAddress().getHostAddress(), listener.getLocalPort());
    }

    private void serve() {
        while (!listener.isClosed()) {
            try (Socket socket = listener.accept()) {
                String body = readBody(socket.getInputStream());
                requests.add(body);
                Reply reply = handler.apply(body);
                String json = Json.write(reply.body());
                String head = "HTTP/1.1 " + reply.status() + " Status\r\nContent-Length: " + json.length() + "\r\n\r\n";
                socket.getOutputStream().write((head + json).getBytes(UTF_8));
            } catch (IOException closed) {
                // The client refused the certificate, or the test is over.
            }
        }
    }

    private static String readBody(InputStream input) throws IOException {
        StringBuilder head = new StringBuilder();
        while (head.indexOf("\r\n\r\n") < 0) {
            int next = input.read();
            if (next < 0) {
                throw new EOFException();
            }
            head.append((char) next);
        }
        if (head.indexOf(ServerDialer.LINK) >= 0) {
            return "";
        }
        int length = Integer.parseInt(head.toString().replaceFirst("(?is).*content-length: (\\d+).*", "$1"));
        return new String(input.readNBytes(length), UTF_8);
    }

    @Override
    public void close() throws IOException {
        listener.close();
    }
}
