package dev.reeve.server.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.reeve.api.ErrorReport;
import dev.reeve.api.ErrorResponse;
import dev.reeve.api.HttpBodies;
import dev.reeve.api.wire.DuplexStream;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.json.Json;
import dev.reeve.base.linux.LocalAddresses;
import dev.reeve.base.value.ByteSize;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.ServerAddress;
import java.io.BufferedOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.nio.ByteBuffer;
import java.security.cert.X509Certificate;
import java.util.Arrays;
import java.util.Base64;
import java.util.Optional;
import java.util.zip.GZIPInputStream;
import java.util.zip.ZipException;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.http.HttpStatus;
import org.eclipse.jetty.io.Content;
import org.eclipse.jetty.io.EndPoint;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;

/**
 * One request and its response, in blocking terms.
 *
 * @param admit frees it from the time limit on strangers
 */
record Call(Request request, Response response, Runnable admit) {
    static final String JSON = "application/json";

    private static final int BUFFER_BYTES = 64 << 10;

    String path() {
        return requireNonNullElse(request.getHttpURI().getCanonicalPath(), "");
    }

    String header(String name) {
        return requireNonNullElse(request.getHeaders().get(name), "");
    }

    String parameter(String name) {
        try {
            return requireNonNullElse(Request.extractQueryParameters(request).getValue(name), "");
        } catch (RuntimeException malformed) {
            throw new RefusedException(ErrorCode.BAD_REQUEST, "The query is malformed.");
        }
    }

    /** A HEAD counts as a GET, and neither may have a body. */
    void expect(String method) {
        if (!request.getMethod().replace("HEAD", "GET").equals(method)) {
            response.getHeaders().put(HttpHeader.ALLOW, method);
            throw new RefusedException(ErrorCode.WRONG_METHOD, "This route takes only " + method + ".");
        }
        if (method.equals("GET") && hasBody()) {
            throw new RefusedException(ErrorCode.TOO_LARGE, "This route takes no body.");
        }
    }

    /** As a bearer's, or as the password by which git sends it. */
    String token() {
        String[] words = header("Authorization").split(" +", 2);
        if (words.length == 2 && Values.fold(words[0]).equals("bearer")) {
            return words[1].strip();
        }
        try {
            if (words.length == 2 && Values.fold(words[0]).equals("basic")) {
                return new String(Base64.getDecoder().decode(words[1].strip()), UTF_8).replaceFirst("^[^:]*:", "");
            }
        } catch (IllegalArgumentException malformed) {
            return "";
        }
        throw new RefusedException(
                ErrorCode.NO_TOKEN, "This needs a token from `reeve token`, as 'Authorization: Bearer TOKEN'.");
    }

    /** Unpacked, if it is in gzip. */
    byte[] body(int limit) throws IOException {
        RefusedException tooLarge = new RefusedException(
                ErrorCode.TOO_LARGE, "The body is larger than the limit of " + new ByteSize(limit) + ".");
        if (request.getLength() > limit) {
            throw tooLarge;
        }
        InputStream raw = Content.Source.asInputStream(request);
        try {
            byte[] bytes = (header("Content-Encoding").endsWith("gzip") ? new GZIPInputStream(raw) : raw)
                    .readNBytes(limit + 1);
            if (bytes.length > limit) {
                throw tooLarge;
            }
            return bytes;
        } catch (ZipException malformed) {
            throw new RefusedException(ErrorCode.BAD_REQUEST, "The body is not in gzip.");
        }
    }

    /** Nothing is sent before the first flush, and it must be closed only when all has been written. */
    OutputStream output(String type) {
        describe(type);
        return new BufferedOutputStream(Content.Sink.asOutputStream(response), BUFFER_BYTES);
    }

    void answer(String type, byte[] body) throws IOException {
        describe(type);
        Content.Sink.write(response, true, ByteBuffer.wrap(body));
    }

    /** git shows a refusal only if it is plain text. */
    void refuse(ErrorReport report) throws IOException {
        if (response.isCommitted()) {
            throw new IOException(report.message());
        }
        response.setStatus(report.code().httpStatus());
        if (report.code().httpStatus() == HttpStatus.UNAUTHORIZED_401) {
            response.getHeaders().put(HttpHeader.WWW_AUTHENTICATE, "Basic realm=\"reeve\"");
        }
        if (hasBody()) {
            response.getHeaders().put(HttpHeader.CONNECTION, "close");
        }
        String message = report.message();
        boolean forGit = header("User-Agent").startsWith("git/");
        answer(
                forGit ? "text/plain; charset=utf-8" : JSON,
                forGit ? (message + "\n").getBytes(UTF_8) : refusal(report.code(), message));
    }

    static byte[] refusal(ErrorCode code, String message) {
        return (Json.write(new ErrorResponse(code, message)) + "\n").getBytes(UTF_8);
    }

    /** The certificate whose key the caller has shown that it has. Nobody has vouched for it yet. */
    Optional<X509Certificate> certificate() {
        return Optional.ofNullable(endPoint().getSslSessionData())
                .map(EndPoint.SslSessionData::peerCertificates)
                .flatMap(chain -> Arrays.stream(chain).findFirst());
    }

    /** Sends the response's head. From here on the two ends say when the connection has been idle for too long. */
    DuplexStream duplex() throws IOException {
        EndPoint connection = endPoint();
        connection.setIdleTimeout(0);
        describe("application/octet-stream");
        DuplexStream pipe = DuplexStream.buffered(HttpBodies.of(request), HttpBodies.to(response), connection::close);
        pipe.out().flush();
        return pipe;
    }

    /** Once a duplex is closed, another thread may still be in a write, and Jetty throws if the call then succeeds. */
    void expectOpen() throws EOFException {
        if (!endPoint().isOpen()) {
            throw new EOFException();
        }
    }

    String remoteAddress() {
        return plain(endPoint().getRemoteSocketAddress());
    }

    /** Where the caller has reached this server. */
    ServerAddress localAddress() {
        return new ServerAddress(plain(endPoint().getLocalSocketAddress()), Request.getLocalPort(request));
    }

    private static String plain(SocketAddress address) {
        return address instanceof InetSocketAddress known ? LocalAddresses.plain(known.getAddress()) : "127.0.0.1";
    }

    private EndPoint endPoint() {
        return request.getConnectionMetaData().getConnection().getEndPoint();
    }

    /** For the log. */
    String describe() {
        return Request.getRemoteAddr(request) + " " + Values.quote(request.getMethod() + " " + path());
    }

    private void describe(String type) {
        response.getHeaders().put(HttpHeader.CONTENT_TYPE, type).put(HttpHeader.CACHE_CONTROL, "no-store");
    }

    private boolean hasBody() {
        return request.getLength() > 0 || !header("Transfer-Encoding").isEmpty();
    }
}
