package dev.reeve.api;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.reeve.api.logs.LogQuery;
import dev.reeve.api.logs.StreamSink;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.json.Json;
import dev.reeve.base.linux.Errno;
import dev.reeve.base.linux.UnixSockets;
import dev.reeve.base.value.Values;
import dev.reeve.host.volume.Volumes;
import dev.reeve.manifest.ProjectName;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.URLEncoder;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;

/** Oversight of an agent from another process. Each operation is a connection of its own, so this outlasts the agent. */
public record SocketOversight(Path socket) implements Oversight {
    private interface Reading<T> {
        T from(BufferedReader body) throws IOException;
    }

    private record ProjectList(List<ProjectInfo> projects) {}

    private record Graph(List<ServiceDependencies> services) {}

    private record VolumeList(List<Volumes.Info> volumes) {}

    private record RouteList(List<RouteInfo> routes) {}

    @Override
    public Scope scope() {
        return Scope.AGENT;
    }

    @Override
    public List<ProjectInfo> projects() throws IOException {
        return value(new Target("GET /v1/projects"), ProjectList.class).projects();
    }

    @Override
    public StatusReport status(@Nullable String project) throws IOException {
        return value(new Target("GET /v1/status").with("project", project), StatusReport.class);
    }

    @Override
    public List<ServiceDependencies> dependencies(@Nullable String project) throws IOException {
        return value(new Target("GET /v1/dependencies").with("project", project), Graph.class)
                .services();
    }

    @Override
    public ChangeResult start(String project, List<String> services, AgentApi.Mode mode) throws IOException {
        return value(
                about("POST", project, "start", services).with("wait", mode == AgentApi.Mode.WAIT), ChangeResult.class);
    }

    @Override
    public ChangeResult restart(String project, List<String> services, AgentApi.Mode mode) throws IOException {
        return value(
                about("POST", project, "restart", services).with("wait", mode == AgentApi.Mode.WAIT),
                ChangeResult.class);
    }

    @Override
    public ChangeResult stop(String project, List<String> services, boolean force) throws IOException {
        return value(about("POST", project, "stop", services).with("force", force), ChangeResult.class);
    }

    @Override
    public void logs(String project, List<String> services, LogQuery query, StreamSink<LogRecord> sink)
            throws IOException {
        Target target = about("GET", project, "logs", services)
                .with("tail", tail(query.tail()))
                .with("since", query.since())
                .with("level", query.level() == null ? null : Values.name(query.level()));
        lines(target, query.follow(), LogRecord.class, sink);
    }

    @Override
    public void events(EventQuery query, StreamSink<Event> sink) throws IOException {
        Target target = new Target("GET /v1/events")
                .with("project", query.project())
                .withServices(query.services())
                .with("after", query.after())
                .with("tail", tail(query.tail()));
        lines(target, query.follow(), Event.class, sink);
    }

    @Override
    public List<Volumes.Info> volumes() throws IOException {
        return value(new Target("GET /v1/volumes"), VolumeList.class).volumes();
    }

    @Override
    public List<RouteInfo> routes() throws IOException {
        return value(new Target("GET /v1/routes"), RouteList.class).routes();
    }

    @Override
    public List<FleetRecords.NodeInfo> nodes() {
        return List.of();
    }

    private static Target about(String method, String project, String verb, List<String> services) {
        return new Target(method + " /v1/projects/" + ProjectName.check(project) + "/" + verb).withServices(services);
    }

    private static Object tail(long count) {
        return count == LogQuery.ALL ? "all" : count;
    }

    private <T> T value(Target target, Class<T> type) throws IOException {
        return ask(target, body -> parse(body.readAllAsString(), type));
    }

    private <T> void lines(Target target, boolean follow, Class<T> type, StreamSink<T> sink) throws IOException {
        ask(target.with("follow", follow), body -> {
            sink.caughtUp();
            for (String line = body.readLine(); line != null; line = body.readLine()) {
                if (!line.isEmpty()) {
                    sink.accept(parse(line, type));
                }
                if (!body.ready()) {
                    sink.caughtUp();
                }
            }
            if (follow) {
                throw gone("it hung up");
            }
            return true;
        });
    }

    /** HTTP/1.0, so that the body comes unchunked and ends with the connection. */
    private <T> T ask(Target target, Reading<T> reading) throws IOException {
        try (SocketChannel channel = connect()) {
            Channels.newOutputStream(channel)
                    .write((target.text() + " HTTP/1.0\r\nContent-Length: 0\r\n\r\n").getBytes(UTF_8));
            BufferedReader answer = new BufferedReader(new InputStreamReader(Channels.newInputStream(channel), UTF_8));
            String status = answer.readLine();
            for (String header = status; !"".equals(header); header = answer.readLine()) {
                if (header == null) {
                    throw gone("it hung up");
                }
            }
            if (!requireNonNull(status).startsWith("200 ", "HTTP/1.1 ".length())) {
                throw parse(answer.readAllAsString(), ErrorResponse.class).asException();
            }
            return reading.from(answer);
        }
    }

    private SocketChannel connect() {
        try {
            return UnixSockets.connect(socket);
        } catch (IOException absent) {
            throw gone(Errno.reason(absent));
        }
    }

    private <T> T parse(String text, Class<T> type) {
        try {
            return Json.read(text, type);
        } catch (JacksonException cutShort) {
            throw gone("its answer was cut short");
        }
    }

    private RefusedException gone(String reason) {
        return new RefusedException(
                ErrorCode.UNAVAILABLE,
                "The agent at " + socket + " does not answer: " + reason + ". Services keep running.");
    }

    /** A method, a path and a query. */
    private record Target(String text) {
        Target with(String name, @Nullable Object value) {
            return value == null
                    ? this
                    : new Target(text + (text.contains("?") ? "&" : "?") + name + "="
                            + URLEncoder.encode(value.toString(), UTF_8));
        }

        Target withServices(List<String> services) {
            Target target = this;
            for (String service : services) {
                target = target.with("service", service);
            }
            return target;
        }
    }
}
