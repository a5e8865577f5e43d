package dev.reeve.api.rest;

import dev.reeve.api.AgentInfo;
import dev.reeve.api.ErrorResponse;
import dev.reeve.base.concurrent.Threads;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.http.ClientConnection;
import dev.reeve.base.http.ClientRequest;
import dev.reeve.base.http.ClientResponse;
import dev.reeve.base.json.Json;
import dev.reeve.base.linux.Errno;
import dev.reeve.base.value.Durations;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** The requests that a command in its own JVM sends to an agent. */
public record AgentClient(Path socket) {
    private static final int MAX_ANSWER_BYTES = 1 << 20;

    /** An {@link AgentInfo}, as JSON. */
    public String health(Duration timeout) throws IOException, InterruptedException {
        Future<String> answer = Threads.submit("health", () -> send("GET", "/v1/health"));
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
        send("POST", "/v1/boot");
    }

    /** Returns once every service has stopped, within their grace periods. The agent then exits. */
    public void halt() throws IOException {
        send("POST", "/v1/halt");
    }

    private String send(String method, String path) throws IOException {
        try (ClientResponse response = ClientConnection.unix(socket).send(ClientRequest.of(method, path))) {
            String body = response.text(MAX_ANSWER_BYTES).strip();
            if (response.status() == 409) {
                throw new RefusedException(
                        ErrorCode.CONFLICT, Json.read(body, ErrorResponse.class).message());
            }
            if (response.status() != 200) {
                throw new IOException("it answered " + body);
            }
            return body;
        }
    }
}
