package dev.reeve.api.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.api.FrameStream;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.json.Json;
import dev.reeve.base.linux.Errno;
import dev.reeve.base.tls.BearerToken;
import dev.reeve.base.tls.PinnedTrustManager;
import dev.reeve.manifest.ServerAddress;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.net.UnknownHostException;
import java.security.cert.CertificateException;
import java.time.Duration;
import javax.net.ssl.SSLSocketFactory;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;

/** Opens connections to a fleet's servers. One is reused for many, so that TLS can resume its sessions. */
public final class ServerDialer {
    public static final String LINK = "/fleet/link";
    public static final String CALL = "/fleet/call";
    public static final String JOIN = "/fleet/join";
    public static final String RELAY = "/fleet/relay/";

    private static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(3);
    private static final Duration ANSWER_TIMEOUT = Duration.ofSeconds(20);
    private static final long ENDLESS = 1L << 62;
    private static final int MAX_HEAD_BYTES = 8 << 10;
    private static final int MAX_ANSWER_BYTES = 64 << 10;
    private static final int OK = 200;
    private static final int SERVER_ERRORS = 500;

    /** {@code socket} is the one under TLS, whose timeout and addresses are of use. */
    public record Connection(DuplexStream pipe, Socket socket) {}

    private final SSLSocketFactory sockets;
    private final String headers;

    /** {@code identity} is a key and a certificate in PEM. */
    public ServerDialer(PinnedTrustManager pin, @Nullable String identity, @Nullable BearerToken token)
            throws IOException {
        sockets = pin.sockets(identity);
        headers = token == null ? "" : "Authorization: Bearer " + token.reveal() + "\r\n";
    }

    /** A request and a response whose bodies have no end. Throws {@link RefusedException} for what another try would repeat. */
    public Connection open(ServerAddress server, String path) throws IOException {
        return exchange(server, path, ENDLESS, new byte[0]);
    }

    public <T> T post(ServerAddress server, String path, Object request, Class<T> answer) throws IOException {
        byte[] body = Json.write(request).getBytes(UTF_8);
        try (DuplexStream pipe = exchange(server, path, body.length, body).pipe()) {
            return new FrameStream.Frame('R', pipe.in().readNBytes(MAX_ANSWER_BYTES)).json(answer);
        }
    }

    /** Says why a server could not be talked to, in a few words. */
    public static String reason(IOException failure) {
        return switch (failure) {
            case UnknownHostException _ -> "unknown host";
            case EOFException _ -> "it hung up";
            case SocketTimeoutException _ -> "it does not answer";
            default ->
                failure.getCause() instanceof CertificateException cause
                        ? String.valueOf(cause.getMessage())
                        : Errno.reason(failure);
        };
    }

    /** HTTP/1.0, so that the answer comes unchunked. */
    private Connection exchange(ServerAddress server, String path, long length, byte[] body) throws IOException {
        Socket plain = new Socket(Proxy.NO_PROXY);
        Runnable closer = () -> {
            try {
                plain.close(); // closing TLS would wait for a write that is stuck
            } catch (IOException closedAnyway) {
                // Nothing is left to do with it.
            }
        };
        try {
            plain.connect(new InetSocketAddress(server.host(), server.port()), (int) CONNECT_TIMEOUT.toMillis());
            plain.setTcpNoDelay(true);
            plain.setSoTimeout((int) ANSWER_TIMEOUT.toMillis());
            Socket secure = sockets.createSocket(plain, server.host(), server.port(), true);
            DuplexStream pipe = DuplexStream.buffered(secure.getInputStream(), secure.getOutputStream(), closer);
            pipe.out()
                    .write(("POST " + path + " HTTP/1.0\r\n" + headers + "Content-Length: " + length + "\r\n\r\n")
                            .getBytes(UTF_8));
            pipe.out().write(body);
            pipe.out().flush();
            expectWelcome(pipe.in());
            return new Connection(pipe, plain);
        } catch (IOException | RuntimeException failure) {
            closer.run();
            throw failure;
        }
    }

    private static void expectWelcome(InputStream input) throws IOException {
        StringBuilder head = new StringBuilder();
        while (head.indexOf("\r\n\r\n", head.length() - 4) < 0) {
            int next = input.read();
            if (next < 0 || head.length() > MAX_HEAD_BYTES) {
                throw new EOFException();
            }
            head.append((char) next);
        }
        int status = head.toString().matches("(?s)HTTP/1\\.. \\d{3} .*") ? Integer.parseInt(head.substring(9, 12)) : 0;
        if (status != OK) {
            JsonNode refusal = new FrameStream.Frame('F', input.readNBytes(MAX_ANSWER_BYTES)).json(JsonNode.class);
            String message = refusal.path("message").asString("status " + status);
            if (status >= SERVER_ERRORS) {
                throw new IOException(message.replaceFirst("\\.$", ""));
            }
            throw new RefusedException(
                    ErrorCode.named(refusal.path("error").asString("")).orElse(ErrorCode.FORBIDDEN), message);
        }
    }
}
