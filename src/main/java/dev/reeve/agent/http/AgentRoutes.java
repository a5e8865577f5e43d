package dev.reeve.agent.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.reeve.api.AgentApi;
import dev.reeve.api.AgentOversight;
import dev.reeve.api.ChangeResult;
import dev.reeve.api.Oversight;
import dev.reeve.api.SecretsApi;
import dev.reeve.api.web.HttpExchange;
import dev.reeve.api.web.HttpRoute;
import dev.reeve.api.web.OversightRoutes;
import dev.reeve.api.web.RouteDispatcher;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.Signal;
import dev.reeve.core.lifecycle.Requester;
import dev.reeve.host.image.ImageSession;
import dev.reeve.host.loader.LocalHost;
import dev.reeve.host.loader.ManifestLoader;
import dev.reeve.manifest.ManifestOptions;
import dev.reeve.manifest.Project;
import dev.reeve.manifest.spec.PullPolicy;
import dev.reeve.manifest.spec.SecretValue;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Maps requests to operations. */
final class AgentRoutes {
    record UpRequest(
            @Nullable String directory,
            @Nullable Map<String, String> environment,
            @Nullable List<String> files,
            @Nullable List<String> envFiles,
            @Nullable String project,
            @Nullable List<String> profiles,
            @Nullable String runtime) {}

    private final AgentApi agent;
    private final LocalHost host;

    /** By method and path, as in {@code GET /v1/projects/{project}/logs}. */
    private final Map<String, HttpRoute> table = new TreeMap<>();

    AgentRoutes(AgentApi agent, LocalHost host, CommandChannel.Setting sessions, Runnable exit) {
        this.host = host;
        this.agent = agent;
        query("GET /v1/health", List.of(), (_, _) -> agent.info());
        table.putAll(new OversightRoutes(new AgentOversight(agent, Oversight.Scope.AGENT)).table());
        query(
                "POST /v1/up",
                List.of("service", "wait", "dry_run", "take_over", "remove_orphans", "pull", "build"),
                (exchange, _) -> up(exchange));
        query("POST /v1/boot", List.of(), (_, _) -> {
            agent.boot();
            return agent.status(null);
        });
        table.put("POST /v1/halt", new HttpRoute(List.of(), (exchange, _) -> halt(exchange, exit)));
        query(
                "DELETE /v1/projects/{project}",
                List.of("volumes"),
                (exchange, project) -> agent.down(
                        project, exchange.flag("volumes") ? Requester.BY_NAME : null, AgentApi.Progress.NONE));
        query(
                "POST /v1/projects/{project}/kill",
                List.of("service", "signal"),
                (exchange, project) -> Map.of(
                        "services",
                        agent.kill(
                                project,
                                exchange.services(),
                                exchange.parameter("signal", Signal::parse).orElse(Signal.KILL))));
        query("POST /v1/projects/{project}/exec", List.of(), new ExecRoutes(agent)::grant);
        table.put("POST /v1/exec", new HttpRoute(List.of(), (exchange, _) -> new ExecRoutes(agent).attach(exchange)));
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
                "GET /v1/networks",
                List.of(),
                (_, _) -> Map.of("networks", agent.containers().networks()));
        Map.of("pause", false, "resume", true)
                .forEach((verb, on) -> query(
                        "POST /v1/routes/{route}/" + verb,
                        List.of("project"),
                        (exchange, name) -> agent.routes().hold(exchange.project(), name, on)));
        query(
                "GET /v1/doctor",
                List.of("quick"),
                (exchange, _) -> Map.of("checks", agent.doctor(exchange.flag("quick"))));
        table.put(
                "GET /metrics",
                new HttpRoute(
                        List.of(),
                        (exchange, _) -> exchange.answer(
                                200, MetricsServer.CONTENT_TYPE, agent.metrics().getBytes(UTF_8))));
        table.put("GET /v1/openapi.yaml", new HttpRoute(List.of(), (exchange, _) -> describe(exchange)));
        table.put(
                "POST /v1/cli",
                new HttpRoute(List.of(), (exchange, _) -> new CommandChannel(sessions, exchange).run()));
    }

    private void query(String route, List<String> parameters, HttpRoute.Query query) {
        table.put(route, HttpRoute.answering(parameters, query));
    }

    RouteDispatcher dispatcher() {
        return new RouteDispatcher(table);
    }

    /** Each route and the parameters that it takes. */
    Map<String, List<String>> parameters() {
        return table.entrySet().stream()
                .collect(Collectors.toMap(
                        Map.Entry::getKey, route -> route.getValue().parameters()));
    }

    /** The agent exits even if the client has gone, or else it would stay for good, refusing every change. */
    private void halt(HttpExchange exchange, Runnable exit) throws IOException, InterruptedException {
        agent.halt();
        try {
            exchange.answer(200, agent.status(null));
        } finally {
            exit.run();
        }
    }

    private ChangeResult up(HttpExchange exchange) throws IOException, InterruptedException {
        UpRequest body = exchange.body(UpRequest.class);
        if (body.directory() == null || !body.directory().startsWith("/")) {
            throw new InvalidValueException("directory must be an absolute path.");
        }
        Map<String, String> environment = requireNonNullElse(body.environment(), Map.of());
        HttpExchange.texts(environment.keySet());
        HttpExchange.texts(environment.values());
        ManifestOptions request = new ManifestOptions(
                Path.of(body.directory()),
                environment,
                HttpExchange.texts(body.files()),
                HttpExchange.texts(body.envFiles()),
                body.project(),
                HttpExchange.texts(body.profiles()));
        List<String> services = exchange.services();
        Project project = new ManifestLoader(host, true).project(request, services, body.runtime());
        return agent.as(exchange.actor())
                .up(
                        project,
                        new AgentApi.Reach(
                                services.isEmpty(),
                                exchange.flag("remove_orphans"),
                                exchange.flag("take_over"),
                                new ImageSession.Wishes(
                                        exchange.flag("pull") ? PullPolicy.ALWAYS : null,
                                        exchange.flag("build"),
                                        environment)),
                        exchange.flag("dry_run") ? AgentApi.Mode.DRY_RUN : exchange.mode(),
                        AgentApi.Progress.NONE);
    }

    private SecretsApi.Change setSecret(HttpExchange exchange, String name) throws IOException, InterruptedException {
        SecretValue value = new SecretValue(exchange.input().readNBytes(SecretValue.MAX_BYTES + 1));
        return agent.as(exchange.actor())
                .secrets()
                .set(name, value, exchange.mode() == AgentApi.Mode.WAIT, () -> AgentApi.Progress.NONE);
    }

    private static void describe(HttpExchange exchange) throws IOException {
        try (InputStream description = requireNonNull(AgentRoutes.class.getResourceAsStream("openapi.yaml"))) {
            exchange.answer(200, "application/yaml", description.readAllBytes());
        }
    }
}
