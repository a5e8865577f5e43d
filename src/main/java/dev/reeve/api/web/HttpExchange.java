package dev.reeve.api.web;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.reeve.api.Actor;
import dev.reeve.api.AgentApi;
import dev.reeve.api.HttpBodies;
import dev.reeve.api.logs.StreamSink;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.json.Json;
import dev.reeve.base.value.ByteSize;
import dev.reeve.base.value.Spelling;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.ProjectName;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.io.Content;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.util.Fields;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;

/** One request and its response, in blocking terms. A malformed request throws {@link InvalidValueException}. */
public final class HttpExchange {
    private static final int MAX_BODY_BYTES = 4 << 20;
    private static final int BUFFER_BYTES = 32 << 10;

    private final Request request;
    private final Response response;

    private final String user;
    private @Nullable StreamHeartbeat heartbeat;

    public HttpExchange(Request request, Response response, String user) {
        this.user = user;
        this.request = request;
        this.response = response;
    }

    public Actor actor() {
        return new Actor(user, null);
    }

    /** Empty if it is absent. */
    public String header(String name) {
        return requireNonNullElse(request.getHeaders().get(name), "");
    }

    void setHeader(String name, String value) {
        response.getHeaders().put(name, value);
    }

    /** As a browser would name a page from here. */
    String origin() {
        return (request.getConnectionMetaData().getConnection().getEndPoint().isSecure() ? "https://" : "http://")
                + header("Host");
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

    public String path() {
        return request.getHttpURI().getDecodedPath();
    }

    public List<String> parameters(String name) {
        return query().getValuesOrEmpty(name);
    }

    public <T> Optional<T> parameter(String name, Function<String, T> parser) {
        try {
            return parameters(name).stream().findFirst().map(parser);
        } catch (InvalidValueException invalid) {
            throw new InvalidValueException(name + ": " + invalid.getMessage());
        }
    }

    public boolean flag(String name) {
        return parameter(name, Values::bool).orElse(false);
    }

    /** Null for all. */
    public @Nullable String project() {
        return parameter("project", ProjectName::check).orElse(null);
    }

    public List<String> services() {
        return parameters("service");
    }

    public AgentApi.Mode mode() {
        return parameter("wait", Values::bool).orElse(true) ? AgentApi.Mode.WAIT : AgentApi.Mode.NO_WAIT;
    }

    void rejectParametersOtherThan(List<String> known) {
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

    public InputStream input() {
        return HttpBodies.of(request);
    }

    public <T> T body(Class<T> type) throws IOException {
        return body(type, MAX_BODY_BYTES);
    }

    <T> T body(Class<T> type, int limit) throws IOException {
        byte[] bytes = input().readNBytes(limit + 1);
        if (bytes.length > limit) {
            throw new InvalidValueException("The body is larger than the limit of " + new ByteSize(limit) + ".");
        }
        try {
            return Optional.ofNullable(Json.readStrictly(new String(bytes, UTF_8), type))
                    .orElseThrow(() -> new InvalidValueException("The body is null."));
        } catch (JacksonException malformed) {
            throw new InvalidValueException(
                    "The body is not the JSON that this route takes: " + malformed.getOriginalMessage());
        }
    }

    /** JSON can carry what no command line or environment can. */
    public static List<String> texts(@Nullable Collection<String> values) {
        if (values != null && values.stream().anyMatch(value -> value == null || value.indexOf('\0') >= 0)) {
            throw new InvalidValueException("A text in the body is null or holds a NUL character.");
        }
        return values == null ? List.of() : List.copyOf(values);
    }

    public boolean hasBegunAnswer() {
        return response.isCommitted();
    }

    /** Nothing is sent before the first flush. */
    public OutputStream output(String type) {
        response.getHeaders().put(HttpHeader.CONTENT_TYPE, type);
        return new BufferedOutputStream(HttpBodies.to(response), BUFFER_BYTES);
    }

    public void answer(int status, String type, byte[] body) throws IOException {
        response.setStatus(status);
        response.getHeaders().put(HttpHeader.CONTENT_TYPE, type);
        Content.Sink.write(response, true, ByteBuffer.wrap(body));
    }

    public void answer(int status, Object value) throws IOException {
        answer(status, "application/json", (Json.write(value) + "\n").getBytes(UTF_8));
    }

    /** One JSON value a line. */
    public <T> StreamSink<T> lines() {
        return stream("application/x-ndjson", "\n").from(item -> Json.write(item) + "\n");
    }

    /** {@code filler} is sent while there is nothing else. */
    StreamSink<String> stream(String type, String filler) {
        heartbeat = StreamHeartbeat.start(output(type), filler);
        return heartbeat;
    }

    /** Call before the response is completed, or replaced by a failure. */
    void stopHeartbeat() {
        if (heartbeat != null) {
            heartbeat.close();
        }
    }
}
