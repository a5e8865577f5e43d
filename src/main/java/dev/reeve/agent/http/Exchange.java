package dev.reeve.agent.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.reeve.api.Actor;
import dev.reeve.api.Bodies;
import dev.reeve.json.Json;
import dev.reeve.linux.Self;
import dev.reeve.logs.Feed;
import dev.reeve.manifest.spec.InvalidValueException;
import dev.reeve.manifest.spec.Spelling;
import dev.reeve.manifest.spec.Values;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.time.Duration;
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
final class Exchange {
    private static final int MAX_BODY_BYTES = 4 << 20;
    private static final int BUFFER_BYTES = 32 << 10;
    private static final Duration HEARTBEAT = Duration.ofSeconds(15);

    private final Request request;
    private final Response response;

    private final String user;

    Exchange(Request request, Response response, String user) {
        this.user = user;
        this.request = request;
        this.response = response;
    }

    Actor actor() {
        return new Actor(user, null);
    }

    /** Empty if it is absent. */
    String header(String name) {
        return requireNonNullElse(request.getHeaders().get(name), "");
    }

    String method() {
        return request.getMethod();
    }

    String path() {
        return request.getHttpURI().getDecodedPath();
    }

    List<String> parameters(String name) {
        return query().getValuesOrEmpty(name);
    }

    <T> Optional<T> parameter(String name, Function<String, T> parser) {
        try {
            return parameters(name).stream().findFirst().map(parser);
        } catch (InvalidValueException invalid) {
            throw new InvalidValueException(name + ": " + invalid.getMessage());
        }
    }

    boolean flag(String name) {
        return parameter(name, Values::bool).orElse(false);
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

    InputStream input() {
        return Bodies.of(request);
    }

    <T> T body(Class<T> type) throws IOException {
        byte[] bytes = input().readNBytes(MAX_BODY_BYTES + 1);
        if (bytes.length > MAX_BODY_BYTES) {
            throw new InvalidValueException("The body is larger than the limit of 4 MB.");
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
    static List<String> texts(@Nullable Collection<String> values) {
        if (values != null && values.stream().anyMatch(value -> value == null || value.indexOf('\0') >= 0)) {
            throw new InvalidValueException("A text in the body is null or holds a NUL character.");
        }
        return values == null ? List.of() : List.copyOf(values);
    }

    boolean hasBegunAnswer() {
        return response.isCommitted();
    }

    /** Nothing is sent before the first flush. */
    OutputStream output(String type) {
        response.getHeaders().put(HttpHeader.CONTENT_TYPE, type);
        return new BufferedOutputStream(Bodies.to(response), BUFFER_BYTES);
    }

    void answer(int status, String type, byte[] body) throws IOException {
        response.setStatus(status);
        response.getHeaders().put(HttpHeader.CONTENT_TYPE, type);
        Content.Sink.write(response, true, ByteBuffer.wrap(body));
    }

    void answer(int status, Object value) throws IOException {
        answer(status, "application/json", (Json.write(value) + "\n").getBytes(UTF_8));
    }

    /** One JSON value a line. An empty line now and then finds out whether a silent follower is still there. */
    <T> Feed<T> lines(Function<T, Object> toWire) {
        OutputStream output = output("application/x-ndjson");
        return new Feed<>() {
            private long heartbeatAt = Self.monotonicMillis() + HEARTBEAT.toMillis();

            @Override
            public void accept(T item) throws IOException {
                output.write((Json.write(toWire.apply(item)) + "\n").getBytes(UTF_8));
            }

            @Override
            public void caughtUp() throws IOException {
                if (Self.monotonicMillis() >= heartbeatAt) {
                    heartbeatAt = Self.monotonicMillis() + HEARTBEAT.toMillis();
                    output.write('\n');
                }
                output.flush();
            }
        };
    }
}
