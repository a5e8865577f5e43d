package dev.reeve.api.rest;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.reeve.api.Invocation;
import dev.reeve.api.RequiredField;
import dev.reeve.api.SessionClient;
import dev.reeve.api.SessionResult;
import dev.reeve.api.logs.StreamSink;
import dev.reeve.api.request.CallContext;
import dev.reeve.api.request.SessionRequest;
import dev.reeve.api.web.HttpExchange;
import dev.reeve.base.concurrent.BackgroundTasks;
import dev.reeve.base.concurrent.Threads;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.core.lifecycle.InstanceId;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/** The two routes of {@code exec}: one issues a grant, and the other carries the streams. */
final class ExecRoutes {

    private static final Duration POLL_INTERVAL = Duration.ofSeconds(1);

    record ExecRequest(
            @RequiredField @Nullable String service,

            @JsonPropertyDescription("The default is 1.") @Nullable
            Integer replica,

            @RequiredField @Nullable List<String> command,
            @Nullable Map<String, String> environment,
            @Nullable String workingDir,
            Invocation.@Nullable Size terminal) {}

    /** One line of the response. Only the last has an exit code. */
    @JsonInclude(JsonInclude.Include.NON_NULL)
    record ExecOutput(
            @JsonPropertyDescription("stdout or stderr.") @Nullable
            String stream,

            @Nullable String base64,
            @Nullable Integer exitCode,

            @JsonPropertyDescription("What the exit code does not say.") @Nullable
            String note) {}

    private ExecRoutes() {}

    static SessionRequest.GrantExec grant(RestCall call, String project) throws IOException {
        ExecRequest body = call.exchange().body(ExecRequest.class);
        List<String> command = HttpExchange.texts("command", body.command());
        Map<String, String> environment = requireNonNullElse(body.environment(), Map.of());
        HttpExchange.texts("environment", environment.keySet());
        HttpExchange.texts("working_dir", List.of(requireNonNullElse(body.workingDir(), "")));
        HttpExchange.texts("environment", environment.values());
        if (body.service() == null || command.isEmpty()) {
            throw new InvalidValueException("service and command are required.");
        }
        return new SessionRequest.GrantExec(
                new InstanceId(project, body.service(), requireNonNullElse(body.replica(), 1)),
                new Invocation(command, environment, body.workingDir(), body.terminal()).checked());
    }

    /** The request's body is the command's input. */
    static void attach(RestCall call, String grant) throws IOException, InterruptedException {
        HttpExchange exchange = call.exchange();
        StreamSink<ExecOutput> lines = exchange.lines();

        SessionClient peer =
                new SessionClient(exchange.input(), stream("stdout", lines), stream("stderr", lines), _ -> {});
        CallContext context = CallContext.silent().with(peer);
        SessionRequest.Attach request = new SessionRequest.Attach(grant);
        Future<SessionResult> session =
                Threads.submit("exec", () -> call.handler().handle(request, context));
        try {
            while (!BackgroundTasks.awaitDone(session, POLL_INTERVAL)) {
                lines.caughtUp(); // only a write can detect that the client has disconnected
            }
            SessionResult end = BackgroundTasks.resultOf(session);
            send(new ExecOutput(null, null, end.code(), end.note().isEmpty() ? null : end.note()), lines);
        } finally {
            session.cancel(true);
        }
    }

    private static OutputStream stream(String name, StreamSink<ExecOutput> lines) {
        return new OutputStream() {
            @Override
            public void write(int b) throws IOException {
                write(new byte[] {(byte) b}, 0, 1);
            }

            @Override
            public void write(byte[] bytes, int offset, int length) throws IOException {
                String data = Base64.getEncoder().encodeToString(Arrays.copyOfRange(bytes, offset, offset + length));
                send(new ExecOutput(name, data, null, null), lines);
            }
        };
    }

    /** The sink is synchronized, so stdout and stderr may come from different threads. */
    private static void send(ExecOutput output, StreamSink<ExecOutput> lines) throws IOException {
        lines.accept(output);
        lines.caughtUp();
    }
}
