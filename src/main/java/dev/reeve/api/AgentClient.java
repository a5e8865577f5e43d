package dev.reeve.api;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.json.Json;
import dev.reeve.base.linux.Errno;
import dev.reeve.base.linux.UnixSockets;
import dev.reeve.base.value.Durations;
import java.io.IOException;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** The few requests that a new JVM makes of an agent. A full HTTP client would take longer to load than they take. */
public final class AgentClient {
    private static final int MAX_ANSWER_BYTES = 1 << 20;

    private final Path socket;

    public AgentClient(Path socket) {
        this.socket = socket;
    }

    /** An {@link AgentInfo}, as JSON. */
    public String health(Duration timeout) throws IOException, InterruptedException {
        FutureTask<String> answer = new FutureTask<>(() -> exchange("GET /v1/health"));
        Thread.ofPlatform().daemon().start(answer);
        try {
            return answer.get(timeout.toMillis(), TimeUnit.MILLISECONDS);
        } catch (TimeoutException late) {
            throw new IOException("no answer within " + Durations.format(timeout), late);
        } catch (ExecutionException failed) {
            throw new IOException(
                    failed.getCause() instanceof IOException cause ? Errno.reason(cause) : failed.getMessage(), failed);
        } finally {
            answer.cancel(true);
        }
    }

    public void boot() throws IOException {
        exchange("POST /v1/boot");
    }

    /** Returns once every service has stopped, which their grace periods bound. The agent then exits. */
    public void halt() throws IOException {
        exchange("POST /v1/halt");
    }

    /** HTTP/1.0, so that the body comes unchunked and ends with the connection. */
    private String exchange(String request) throws IOException {
        try (SocketChannel channel = UnixSockets.connect(socket)) {
            Channels.newOutputStream(channel)
                    .write((request + " HTTP/1.0\r\nContent-Length: 0\r\n\r\n").getBytes(UTF_8));
            String answer = new String(Channels.newInputStream(channel).readNBytes(MAX_ANSWER_BYTES), UTF_8);
            int body = answer.indexOf("\r\n\r\n");
            if (body < 0) {
                throw new IOException("it hung up without an answer");
            }
            if (answer.startsWith("409 ", "HTTP/1.1 ".length())) {
                throw new RefusedException(
                        ErrorCode.CONFLICT,
                        Json.read(answer.substring(body), ErrorResponse.class).message());
            }
            if (!answer.startsWith("200 ", "HTTP/1.1 ".length())) {
                throw new IOException("it answered " + answer.substring(body).strip());
            }
            return answer.substring(body).strip();
        }
    }
}
