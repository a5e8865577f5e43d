package dev.reeve.base.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.base.linux.UnixSockets;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.Socket;
import java.net.URI;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import org.apache.hc.core5.http.ClassicHttpRequest;
import org.apache.hc.core5.http.HttpException;
import org.apache.hc.core5.http.HttpVersion;
import org.apache.hc.core5.http.config.Http1Config;
import org.apache.hc.core5.http.impl.io.DefaultHttpRequestWriter;
import org.apache.hc.core5.http.impl.io.SessionOutputBufferImpl;
import org.apache.hc.core5.http.message.BasicClassicHttpRequest;
import org.apache.hc.core5.io.Closer;

/**
 * Sends one HTTP request over a connected socket. The socket is closed when the response is, or when sending fails.
 * Timeouts and interruption work as they do for the socket. This class uses only HttpCore, which is quick to load.
 */
public record ClientConnection(InputStream input, OutputStream output, Closeable socket) {
    private static final int BUFFER_BYTES = 1 << 10;

    /** The declared length of a request body that never ends. */
    private static final long ENDLESS = 1L << 62;

    /** Connects to a Unix socket. Interrupting a thread that waits on the connection closes it. */
    public static ClientConnection unix(Path path) throws IOException {
        SocketChannel channel = UnixSockets.connect(path);
        return new ClientConnection(Channels.newInputStream(channel), Channels.newOutputStream(channel), channel);
    }

    public static ClientConnection over(Socket socket) throws IOException {
        return overTls(socket, socket);
    }

    /** Only the socket under TLS is ever closed, because closing the TLS layer waits for any write that is stuck. */
    public static ClientConnection overTls(Socket tls, Socket underlying) throws IOException {
        return new ClientConnection(tls.getInputStream(), tls.getOutputStream(), underlying);
    }

    /** Throws {@link java.io.EOFException} if the server closes the connection without a response. */
    public ClientResponse send(ClientRequest request) throws IOException {
        ClassicHttpRequest head = head(request);
        byte[] body = request.body() == null ? new byte[0] : request.body().getBytes(UTF_8);
        if (body.length > 0 || !request.method().equals("GET")) {
            head.setHeader("Content-Length", body.length);
        }
        return exchange(HttpVersion.HTTP_1_1, head, body);
    }

    /**
     * Starts a request and a response whose bodies never end. Write the request's body to {@link #output}. This uses
     * HTTP/1.0, so that neither direction is chunked.
     */
    public ClientResponse openDuplex(ClientRequest request) throws IOException {
        ClassicHttpRequest head = head(request);
        head.setHeader("Content-Length", ENDLESS);
        return exchange(HttpVersion.HTTP_1_0, head, new byte[0]);
    }

    private static ClassicHttpRequest head(ClientRequest request) {
        URI url = URI.create(request.url().toASCIIString());
        String target = (url.getRawPath().isEmpty() ? "/" : url.getRawPath())
                + (url.getRawQuery() == null ? "" : "?" + url.getRawQuery());
        ClassicHttpRequest head = new BasicClassicHttpRequest(request.method(), null, null, target);
        String port = url.getPort() < 0 ? "" : ":" + url.getPort();
        head.setHeader("Host", url.getHost() == null ? "reeve" : url.getHost() + port);
        head.setHeader("Connection", "close");
        request.headers().forEach(head::setHeader);
        return head;
    }

    private ClientResponse exchange(HttpVersion version, ClassicHttpRequest head, byte[] body) throws IOException {
        try {
            SessionOutputBufferImpl buffer = new SessionOutputBufferImpl(BUFFER_BYTES);
            Http1Config config = Http1Config.custom().setVersion(version).build();
            new DefaultHttpRequestWriter(config, null).write(head, buffer, output);
            buffer.write(body, output);
            buffer.flush(output);
            return new ResponseReader(input, socket).read(head.getMethod());
        } catch (IOException | RuntimeException failure) {
            Closer.closeQuietly(socket);
            throw failure;
        } catch (HttpException unwritable) {
            Closer.closeQuietly(socket);
            throw new IOException(unwritable);
        }
    }
}
