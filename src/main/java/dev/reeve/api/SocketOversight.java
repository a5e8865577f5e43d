package dev.reeve.api;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.api.logs.LogQuery;
import dev.reeve.api.logs.StreamSink;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.http.ClientConnection;
import dev.reeve.base.http.ClientRequest;
import dev.reeve.base.http.ClientResponse;
import dev.reeve.base.json.Json;
import dev.reeve.base.linux.Errno;
import dev.reeve.base.value.Values;
import dev.reeve.host.volume.Volumes;
import dev.reeve.manifest.ProjectName;
import java.io.BufferedReader;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;

/** Oversight of an agent from another process. Each operation opens a new connection, so this survives a restart of the agent. */
public record SocketOversight(Path socket) implements Oversight {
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
        return value(ClientRequest.of("GET", "/v1/projects"), ProjectList.class).projects();
    }

    @Override
    public StatusReport status(@Nullable String project) throws IOException {
        return value(ClientRequest.of("GET", "/v1/status").withParameter("project", project), StatusReport.class);
    }

    @Override
    public List<ServiceDependencies> dependencies(@Nullable String project) throws IOException {
        return value(ClientRequest.of("GET", "/v1/dependencies").withParameter("project", project), Graph.class)
                .services();
    }

    @Override
    public ChangeResult start(String project, List<String> services, AgentApi.Mode mode) throws IOException {
        return value(
                about("POST", project, "start", services).withParameter("wait", mode == AgentApi.Mode.WAIT),
                ChangeResult.class);
    }

    @Override
    public ChangeResult restart(String project, List<String> services, AgentApi.Mode mode) throws IOException {
        return value(
                about("POST", project, "restart", services).withParameter("wait", mode == AgentApi.Mode.WAIT),
                ChangeResult.class);
    }

    @Override
    public ChangeResult stop(String project, List<String> services, boolean force) throws IOException {
        return value(about("POST", project, "stop", services).withParameter("force", force), ChangeResult.class);
    }

    @Override
    public void logs(String project, List<String> services, LogQuery query, StreamSink<LogRecord> sink)
            throws IOException {
        ClientRequest request = about("GET", project, "logs", services)
                .withParameter("tail", tail(query.tail()))
                .withParameter("since", query.since())
                .withParameter("level", query.level() == null ? null : Values.name(query.level()));
        lines(request, query.follow(), LogRecord.class, sink);
    }

    @Override
    public void events(EventQuery query, StreamSink<Event> sink) throws IOException {
        ClientRequest request = forServices(ClientRequest.of("GET", "/v1/events"), query.services())
                .withParameter("project", query.project())
                .withParameter("after", query.after())
                .withParameter("tail", tail(query.tail()));
        lines(request, query.follow(), Event.class, sink);
    }

    @Override
    public List<Volumes.Info> volumes() throws IOException {
        return value(ClientRequest.of("GET", "/v1/volumes"), VolumeList.class).volumes();
    }

    @Override
    public List<RouteInfo> routes() throws IOException {
        return value(ClientRequest.of("GET", "/v1/routes"), RouteList.class).routes();
    }

    @Override
    public List<FleetRecords.NodeInfo> nodes() {
        return List.of();
    }

    private static ClientRequest about(String method, String project, String verb, List<String> services) {
        return forServices(
                ClientRequest.of(method, "/v1/projects/" + ProjectName.check(project) + "/" + verb), services);
    }

    private static ClientRequest forServices(ClientRequest request, List<String> services) {
        ClientRequest result = request;
        for (String service : services) {
            result = result.withParameter("service", service);
        }
        return result;
    }

    private static Object tail(long count) {
        return count == LogQuery.ALL ? "all" : count;
    }

    private <T> T value(ClientRequest request, Class<T> type) throws IOException {
        try (ClientResponse response = send(request)) {
            return parse(response, type);
        }
    }

    private <T> void lines(ClientRequest request, boolean follow, Class<T> type, StreamSink<T> sink)
            throws IOException {
        try (ClientResponse response = send(request.withParameter("follow", follow))) {
            BufferedReader body = new BufferedReader(new InputStreamReader(response.body(), UTF_8));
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
        }
    }

    /** Returns only a successful response. */
    private ClientResponse send(ClientRequest request) throws IOException {
        ClientResponse response;
        try {
            response = connect().send(request);
        } catch (EOFException closed) {
            throw gone("it hung up");
        }
        if (response.status() != 200) {
            try (response) {
                throw parse(response, ErrorResponse.class).asException();
            }
        }
        return response;
    }

    private ClientConnection connect() {
        try {
            return ClientConnection.unix(socket);
        } catch (IOException absent) {
            throw gone(Errno.reason(absent));
        }
    }

    private <T> T parse(ClientResponse response, Class<T> type) throws IOException {
        try {
            return parse(new String(response.body().readAllBytes(), UTF_8), type);
        } catch (EOFException cutShort) {
            throw gone("its answer was cut short");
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
}
