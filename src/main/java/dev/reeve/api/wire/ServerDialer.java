package dev.reeve.api.wire;

import dev.reeve.api.FrameStream;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.http.ClientConnection;
import dev.reeve.base.http.ClientRequest;
import dev.reeve.base.http.ClientResponse;
import dev.reeve.base.json.Json;
import dev.reeve.base.linux.Errno;
import dev.reeve.base.tls.BearerToken;
import dev.reeve.base.tls.PinnedTrustManager;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.ServerAddress;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.net.URI;
import java.net.UnknownHostException;
import java.security.cert.CertificateException;
import java.time.Duration;
import java.util.Map;
import javax.net.ssl.SSLSocketFactory;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;

/**
 * Connects to servers, which it identifies by their pinned authority and not by name. It never uses a proxy. Reuse one
 * dialer for many connections, so that TLS can resume its sessions.
 */
public final class ServerDialer {
    public static final String LINK = "/fleet/link";
    public static final String CALL = "/fleet/call";
    public static final String JOIN = "/fleet/join";
    public static final String RELAY = "/fleet/relay/";

    private static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(3);
    private static final Duration ANSWER_TIMEOUT = Duration.ofSeconds(20);
    private static final int MAX_ANSWER_BYTES = 64 << 10;
    private static final int OK = 200;
    private static final int SERVER_ERRORS = 500;

    /** {@code socket} is the socket under TLS, for its timeout and its addresses. */
    public record Connection(DuplexStream pipe, Socket socket) {}

    private final SSLSocketFactory sockets;
    private final Map<String, String> headers;

    /** {@code identity} is a key and a certificate in PEM. */
    public ServerDialer(PinnedTrustManager pin, @Nullable String identity, @Nullable BearerToken token)
            throws IOException {
        sockets = pin.socketFactory(identity);
        headers = token == null ? Map.of() : Map.of("Authorization", "Bearer " + token.reveal());
    }

    /** Opens a stream in both directions. Throws {@link RefusedException} for a failure that a retry would not fix. */
    public Connection open(ServerAddress server, String path) throws IOException {
        Socket socket = new Socket(Proxy.NO_PROXY);
        ClientConnection connection = connect(socket, server, CONNECT_TIMEOUT, ANSWER_TIMEOUT);
        ClientResponse response = expectSuccess(connection.openDuplex(request(path)));
        return new Connection(DuplexStream.buffered(response.body(), connection.output(), response::close), socket);
    }

    public <T> T post(ServerAddress server, String path, Object body, Class<T> answer) throws IOException {
        ClientRequest request = request(path).withBody("application/json", Json.write(body));
        try (ClientResponse response = expectSuccess(send(server, request, CONNECT_TIMEOUT, ANSWER_TIMEOUT))) {
            return json(response, answer);
        }
    }

    /** Sends a request as it is, and returns the response whatever its status. */
    public ClientResponse send(
            ServerAddress server, ClientRequest request, Duration connectTimeout, Duration readTimeout)
            throws IOException {
        return connect(new Socket(Proxy.NO_PROXY), server, connectTimeout, readTimeout)
                .send(request);
    }

    /** Explains briefly why a request to a server failed. */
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

    private ClientRequest request(String path) {
        return new ClientRequest("POST", URI.create(path), headers, null);
    }

    private ClientConnection connect(Socket socket, ServerAddress server, Duration connectTimeout, Duration readTimeout)
            throws IOException {
        try {
            socket.connect(new InetSocketAddress(server.host(), server.port()), (int) connectTimeout.toMillis());
            socket.setTcpNoDelay(true);
            socket.setSoTimeout((int) readTimeout.toMillis());
            return ClientConnection.overTls(sockets.createSocket(socket, server.host(), server.port(), true), socket);
        } catch (IOException | RuntimeException failure) {
            socket.close();
            throw failure;
        }
    }

    private static ClientResponse expectSuccess(ClientResponse response) throws IOException {
        if (response.status() == OK) {
            return response;
        }
        try (response) {
            JsonNode error = json(response, JsonNode.class);
            String message = error.path("message").asString("status " + response.status());
            if (response.status() >= SERVER_ERRORS) {
                throw new IOException(Values.asClause(message));
            }
            throw new RefusedException(
                    ErrorCode.named(error.path("error").asString("")).orElse(ErrorCode.FORBIDDEN), message);
        }
    }

    private static <T> T json(ClientResponse response, Class<T> type) throws IOException {
        return new FrameStream.Frame('R', response.body().readNBytes(MAX_ANSWER_BYTES)).json(type);
    }
}
