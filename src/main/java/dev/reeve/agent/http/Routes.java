package dev.reeve.agent.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.reeve.api.AgentApi;
import dev.reeve.api.EventQuery;
import dev.reeve.api.LogRecord;
import dev.reeve.api.Outcome;
import dev.reeve.api.SecretsApi;
import dev.reeve.image.ImageWork;
import dev.reeve.logs.LogQuery;
import dev.reeve.manifest.Host;
import dev.reeve.manifest.Manifest;
import dev.reeve.manifest.Project;
import dev.reeve.manifest.ProjectName;
import dev.reeve.manifest.Request;
import dev.reeve.manifest.spec.InvalidValueException;
import dev.reeve.manifest.spec.PullPolicy;
import dev.reeve.manifest.spec.SecretValue;
import dev.reeve.manifest.spec.Signal;
import dev.reeve.manifest.spec.Values;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Maps requests to operations. */
final class Routes {
    interface Action {
        void run(Exchange exchange, String name) throws IOException, InterruptedException;
    }

    private interface Query {
        Object run(Exchange exchange, String name) throws IOException, InterruptedException;
    }

    record Route(List<String> parameters, Action action) {}

    record UpRequest(
            @Nullable String directory,
            @Nullable Map<String, String> environment,
            @Nullable List<String> files,
            @Nullable List<String> envFiles,
            @Nullable String project,
            @Nullable List<String> profiles,
            @Nullable String runtime) {}

    private final AgentApi agent;
    private final Host host;

    /** By method and path, as in {@code GET /v1/projects/{project}/logs}. */
    private final Map<String, Route> table = new TreeMap<>();

    Routes(AgentApi agent, Host host, ClientSession.Setting sessions, Runnable exit) {
        this.host = host;
        this.agent = agent;
        query("GET /v1/health", List.of(), (_, _) -> agent.info());
        query(
                "GET /v1/status",
                List.of("project"),
                (exchange, _) -> agent.status(
                        exchange.parameter("project", ProjectName::check).orElse(null)));
        query("GET /v1/projects", List.of(), (_, _) -> Map.of("projects", agent.projects()));
        query(
                "POST /v1/up",
                List.of("service", "wait", "dry_run", "take_over", "pull", "build"),
                (exchange, _) -> up(exchange));
        query("POST /v1/boot", List.of(), (_, _) -> {
            agent.boot();
            return agent.status(null);
        });
        table.put("POST /v1/halt", new Route(List.of(), (exchange, _) -> halt(exchange, exit)));
        query(
                "DELETE /v1/projects/{project}",
                List.of("volumes"),
                (exchange, project) -> agent.down(project, exchange.flag("volumes"), AgentApi.Progress.NONE));
        query(
                "POST /v1/projects/{project}/start",
                List.of("service", "wait"),
                (exchange, project) ->
                        agent.start(project, services(exchange), mode(exchange), AgentApi.Progress.NONE));
        query(
                "POST /v1/projects/{project}/restart",
                List.of("service", "wait"),
                (exchange, project) ->
                        agent.restart(project, services(exchange), mode(exchange), AgentApi.Progress.NONE));
        query(
                "POST /v1/projects/{project}/stop",
                List.of("service", "force"),
                (exchange, project) ->
                        agent.stop(project, services(exchange), exchange.flag("force"), AgentApi.Progress.NONE));
        query(
                "POST /v1/projects/{project}/kill",
                List.of("service", "signal"),
                (exchange, project) -> Map.of(
                        "services",
                        agent.kill(
                                project,
                                services(exchange),
                                exchange.parameter("signal", Signal::parse).orElse(Signal.KILL))));
        table.put(
                "GET /v1/projects/{project}/logs",
                new Route(List.of("service", "tail", "since", "level", "follow"), this::logs));
        table.put(
                "GET /v1/events",
                new Route(List.of("project", "service", "after", "tail", "follow"), (exchange, _) -> events(exchange)));
        query("POST /v1/projects/{project}/exec", List.of(), new ExecRoutes(agent)::grant);
        table.put("POST /v1/exec", new Route(List.of(), (exchange, _) -> new ExecRoutes(agent).attach(exchange)));
        query(
                "GET /v1/secrets",
                List.of(),
                (_, _) -> Map.of("secrets", agent.secrets().list()));
        query("PUT /v1/secrets/{secret}", List.of("wait"), this::setSecret);
        query("DELETE /v1/secrets/{secret}", List.of(), (exchange, name) -> {
            agent.as(exchange.actor()).secrets().remove(name);
            return Map.of("removed", name);
        });
        query(
                "GET /v1/images",
                List.of(),
                (_, _) -> Map.of("images", agent.containers().images()));
        query(
                "GET /v1/volumes",
                List.of(),
                (_, _) -> Map.of("volumes", agent.volumes().volumes()));
        query(
                "GET /v1/networks",
                List.of(),
                (_, _) -> Map.of("networks", agent.containers().networks()));
        query(
                "GET /v1/routes",
                List.of(),
                (_, _) -> Map.of("routes", agent.routes().list()));
        Map.of("pause", false, "resume", true)
                .forEach((verb, on) -> query(
                        "POST /v1/routes/{route}/" + verb,
                        List.of("project"),
                        (exchange, name) -> agent.routes()
                                .hold(
                                        exchange.parameter("project", ProjectName::check)
                                                .orElse(null),
                                        name,
                                        on)));
        query(
                "GET /v1/doctor",
                List.of("quick"),
                (exchange, _) -> Map.of("checks", agent.doctor(exchange.flag("quick"))));
        table.put(
                "GET /metrics",
                new Route(
                        List.of(),
                        (exchange, _) -> exchange.answer(
                                200, MetricsServer.CONTENT_TYPE, agent.metrics().getBytes(UTF_8))));
        table.put("GET /v1/openapi.yaml", new Route(List.of(), (exchange, _) -> describe(exchange)));
        table.put("POST /v1/cli", new Route(List.of(), (exchange, _) -> new ClientSession(sessions, exchange).run()));
    }

    private void query(String route, List<String> parameters, Query query) {
        table.put(
                route,
                new Route(parameters, (exchange, project) -> exchange.answer(200, query.run(exchange, project))));
    }

    Dispatcher dispatcher() {
        return new Dispatcher(table);
    }

    /** Each route and the parameters that it takes. */
    Map<String, List<String>> parameters() {
        return table.entrySet().stream()
                .collect(Collectors.toMap(
                        Map.Entry::getKey, route -> route.getValue().parameters()));
    }

    /** The agent exits even if the client has gone, or else it would stay for good, refusing every change. */
    private void halt(Exchange exchange, Runnable exit) throws IOException, InterruptedException {
        agent.halt();
        try {
            exchange.answer(200, agent.status(null));
        } finally {
            exit.run();
        }
    }

    private Outcome up(Exchange exchange) throws IOException, InterruptedException {
        UpRequest body = exchange.body(UpRequest.class);
        if (body.directory() == null || !body.directory().startsWith("/")) {
            throw new InvalidValueException("directory must be an absolute path.");
        }
        Map<String, String> environment = requireNonNullElse(body.environment(), Map.of());
        Exchange.texts(environment.keySet());
        Exchange.texts(environment.values());
        Request request = new Request(
                Path.of(body.directory()),
                environment,
                Exchange.texts(body.files()),
                Exchange.texts(body.envFiles()),
                body.project(),
                Exchange.texts(body.profiles()));
        List<String> services = services(exchange);
        Project project = new Manifest(request, host).project(services, body.runtime());
        return agent.as(exchange.actor())
                .up(
                        project,
                        new AgentApi.Reach(
                                services.isEmpty(),
                                exchange.flag("take_over"),
                                new ImageWork.Wishes(
                                        exchange.flag("pull") ? PullPolicy.ALWAYS : null,
                                        exchange.flag("build"),
                                        environment)),
                        exchange.flag("dry_run") ? AgentApi.Mode.DRY_RUN : mode(exchange),
                        AgentApi.Progress.NONE);
    }

    private SecretsApi.Change setSecret(Exchange exchange, String name) throws IOException, InterruptedException {
        SecretValue value = new SecretValue(exchange.input().readNBytes(SecretValue.MAX_BYTES + 1));
        return agent.as(exchange.actor())
                .secrets()
                .set(name, value, mode(exchange) == AgentApi.Mode.WAIT, () -> AgentApi.Progress.NONE);
    }

    private void logs(Exchange exchange, String project) throws IOException, InterruptedException {
        LogQuery query = new LogQuery(
                tail(exchange),
                exchange.parameter("since", text -> LogQuery.parseSince(text, Instant.now(), ZoneOffset.UTC))
                        .orElse(Instant.EPOCH),
                exchange.parameter("level", LogQuery::parseLevel).orElse(null),
                exchange.flag("follow"));
        agent.logs(project, services(exchange), query, exchange.lines(LogRecord::of));
    }

    private void events(Exchange exchange) throws IOException, InterruptedException {
        EventQuery query = new EventQuery(
                exchange.parameter("project", ProjectName::check).orElse(null),
                services(exchange),
                exchange.parameter("after", text -> Values.whole(text, 0, Long.MAX_VALUE))
                        .orElse(null),
                tail(exchange),
                exchange.flag("follow"));
        agent.events(query, exchange.lines(event -> event));
    }

    private static void describe(Exchange exchange) throws IOException {
        try (InputStream description = requireNonNull(Routes.class.getResourceAsStream("openapi.yaml"))) {
            exchange.answer(200, "application/yaml", description.readAllBytes());
        }
    }

    private static long tail(Exchange exchange) {
        return exchange.parameter("tail", LogQuery::parseTail).orElse(LogQuery.DEFAULT_TAIL);
    }

    private static List<String> services(Exchange exchange) {
        return exchange.parameters("service");
    }

    private static AgentApi.Mode mode(Exchange exchange) {
        return exchange.parameter("wait", Values::bool).orElse(true) ? AgentApi.Mode.WAIT : AgentApi.Mode.NO_WAIT;
    }
}
