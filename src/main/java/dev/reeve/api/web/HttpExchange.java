package dev.reeve.api.web;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.reeve.api.ErrorReport;
import dev.reeve.api.ErrorResponse;
import dev.reeve.api.logs.StreamSink;
import dev.reeve.api.wire.DuplexStream;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.json.Json;
import dev.reeve.base.value.ByteSize;
import dev.reeve.base.value.Spelling;
import dev.reeve.base.value.Values;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.zip.GZIPInputStream;
import java.util.zip.ZipException;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.io.Content;
import org.eclipse.jetty.io.EndPoint;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.util.Fields;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;

/**
 * One request and its response, with blocking I/O. All of Reeve's HTTP servers use it. A malformed request throws {@link
 * InvalidValueException}.
 */
public final class HttpExchange {
    public static final String JSON = "application/json";

    private static final int MAX_BODY_BYTES = 4 << 20;
    private static final int BUFFER_BYTES = 32 << 10;

    private final Request request;
    private final Response response;

    private String user = "";
    private @Nullable StreamHeartbeat heartbeat;

    HttpExchange(Request request, Response response) {
        this.request = request;
        this.response = response;
    }

    public HttpPeer peer() {
        return new HttpPeer(request.getConnectionMetaData().getConnection());
    }

    public void setUser(String name) {
        user = name;
    }

    /** The user whom the agent's socket has admitted. */
    public String user() {
        return user;
    }

    /** Returns an empty string if the header is absent. */
    public String header(String name) {
        return requireNonNullElse(request.getHeaders().get(name), "");
    }

    /** Has no effect once the response has begun. */
    public void setHeader(String name, String value) {
        if (!response.isCommitted()) {
            response.getHeaders().put(name, value);
        }
    }

    /** The origin that a browser gives to a page from this server. */
    public String origin() {
        return (peer().endPoint().isSecure() ? "https://" : "http://") + header("Host");
    }

    Request request() {
        return request;
    }

    Response response() {
        return response;
    }

    public String method() {
        return request.getMethod();
    }

    /** HEAD counts as GET, and neither may have a body. */
    public void expectMethod(String method) {
        if (!method().replace("HEAD", "GET").equals(method)) {
            setHeader("Allow", method);
            throw new RefusedException(ErrorCode.WRONG_METHOD, "This route takes only " + method + ".");
        }
        if (method.equals("GET") && hasBody()) {
            throw new RefusedException(ErrorCode.TOO_LARGE, "This route takes no body.");
        }
    }

    public String path() {
        return requireNonNullElse(request.getHttpURI().getDecodedPath(), "");
    }

    public List<String> parameters(String name) {
        return query().getValuesOrEmpty(name);
    }

    /** Returns an empty string if the parameter is absent. */
    public String parameter(String name) {
        return requireNonNullElse(query().getValue(name), "");
    }

    public void rejectParametersOtherThan(List<String> known) {
        for (String name : query().getNames()) {
            if (!known.contains(name)) {
                throw new InvalidValueException(
                        "Unknown parameter " + Values.quote(name) + "." + Spelling.hint(name, known));
            }
        }
    }

    private Fields query() {
        try {
            return Request.extractQueryParameters(request);
        } catch (RuntimeException malformed) {
            throw new InvalidValueException("The query is malformed.");
        }
    }

    public boolean hasBody() {
        return request.getLength() > 0 || !header("Transfer-Encoding").isEmpty();
    }

    /** Reads the whole body, and decompresses it if it is in gzip. The limit applies both before and after that. */
    public byte[] bodyBytes(int limit) throws IOException {
        try {
            if (request.getLength() <= limit) {
                InputStream body = header("Content-Encoding").endsWith("gzip") ? new GZIPInputStream(input()) : input();
                byte[] bytes = body.readNBytes(limit + 1);
                if (bytes.length <= limit) {
                    return bytes;
                }
            }
        } catch (ZipException malformed) {
            throw new InvalidValueException("The body is not in gzip.");
        }
        throw new RefusedException(ErrorCode.TOO_LARGE, tooLarge(limit));
    }

    private static String tooLarge(int limit) {
        return "The body is larger than the limit of " + new ByteSize(limit) + ".";
    }

    public InputStream input() {
        return HttpBodies.of(request);
    }

    public <T> T body(Class<T> type) throws IOException {
        return body(type, MAX_BODY_BYTES);
    }

    <T> T body(Class<T> type, int limit) throws IOException {
        byte[] bytes = input().readNBytes(limit + 1);
        if (bytes.length > limit) {
            throw new InvalidValueException(tooLarge(limit));
        }
        try {
            return Optional.ofNullable(Json.readStrictly(new String(bytes, UTF_8), type))
                    .orElseThrow(() -> new InvalidValueException(JsonBodyErrors.NOT_AN_OBJECT));
        } catch (JacksonException malformed) {
            throw new InvalidValueException(JsonBodyErrors.explain(malformed));
        }
    }

    /** Rejects null and NUL, which JSON can carry but a command line or an environment cannot. */
    public static List<String> texts(String field, @Nullable Collection<String> values) {
        if (values != null && values.stream().anyMatch(value -> value == null || value.indexOf('\0') >= 0)) {
            throw new InvalidValueException("The field '" + field + "' must not contain null or a NUL character.");
        }
        return values == null ? List.of() : List.copyOf(values);
    }

    /** Nothing is sent before the first flush. Closing the stream marks the response as complete. */
    public OutputStream output(String type) {
        response.getHeaders().put(HttpHeader.CONTENT_TYPE, type);
        return new BufferedOutputStream(HttpBodies.to(response), BUFFER_BYTES);
    }

    public void answer(int status, String type, byte[] body) throws IOException {
        response.setStatus(status);
        response.getHeaders().put(HttpHeader.CONTENT_TYPE, type);
        Content.Sink.write(response, true, ByteBuffer.wrap(body));
    }

    public void answer(int status, String type, String body) throws IOException {
        answer(status, type, body.getBytes(UTF_8));
    }

    public void answer(int status, Object value) throws IOException {
        answer(status, JSON, Json.write(value) + "\n");
    }

    /** Sends an error response. Throws if the response has begun, so that the client sees it cut short. */
    public void refuse(ErrorReport report) throws IOException {
        if (response.isCommitted()) {
            throw new IOException(report.message());
        }
        int status = report.code().httpStatus();
        if (header("User-Agent").startsWith("git/")) { // git shows an error only if it is plain text
            answer(status, "text/plain; charset=utf-8", report.message() + "\n");
        } else {
            answer(status, ErrorResponse.of(report));
        }
    }

    /** Sends the response headers, and returns both bodies. The caller must detect an idle connection from here on. */
    public DuplexStream duplex() throws IOException {
        EndPoint connection = peer().endPoint();
        connection.setIdleTimeout(0);
        setHeader("Content-Type", "application/octet-stream");
        DuplexStream stream = DuplexStream.buffered(input(), HttpBodies.to(response), connection::close);
        stream.out().flush();
        return stream;
    }

    /** Streams one JSON value per line. */
    public <T> StreamSink<T> lines() {
        return stream("application/x-ndjson", "\n").from(item -> Json.write(item) + "\n");
    }

    /** {@code filler} is sent while the stream is idle. */
    StreamSink<String> stream(String type, String filler) {
        heartbeat = StreamHeartbeat.start(output(type), filler);
        return heartbeat;
    }

    /** Call before the response is completed, or replaced by an error. */
    void stopHeartbeat() {
        if (heartbeat != null) {
            heartbeat.close();
        }
    }

    /** Describes the request for the log. */
    @Override
    public String toString() {
        return Request.getRemoteAddr(request) + " " + Values.quote(method() + " " + path());
    }
}
