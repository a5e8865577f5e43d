package dev.reeve.api.rest;

import static dev.reeve.api.rest.RestParameters.AFTER;
import static dev.reeve.api.rest.RestParameters.FOLLOW;
import static dev.reeve.api.rest.RestParameters.FORCE;
import static dev.reeve.api.rest.RestParameters.GRANT;
import static dev.reeve.api.rest.RestParameters.LEVEL;
import static dev.reeve.api.rest.RestParameters.ONLY_PROJECT;
import static dev.reeve.api.rest.RestParameters.PROJECT;
import static dev.reeve.api.rest.RestParameters.QUICK;
import static dev.reeve.api.rest.RestParameters.ROUTE;
import static dev.reeve.api.rest.RestParameters.ROUTE_PROJECT;
import static dev.reeve.api.rest.RestParameters.SECRET;
import static dev.reeve.api.rest.RestParameters.SERVICES;
import static dev.reeve.api.rest.RestParameters.SIGNAL;
import static dev.reeve.api.rest.RestParameters.SINCE;
import static dev.reeve.api.rest.RestParameters.TAIL;
import static dev.reeve.api.rest.RestParameters.VOLUMES;
import static dev.reeve.api.rest.RestParameters.WAIT;
import static dev.reeve.api.rest.RestRoute.route;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.api.ChangeMode;
import dev.reeve.api.EventQuery;
import dev.reeve.api.graphql.GraphqlRequest;
import dev.reeve.api.logs.LogLevel;
import dev.reeve.api.logs.LogQuery;
import dev.reeve.api.request.AgentRequest;
import dev.reeve.api.request.ImageRequest;
import dev.reeve.api.request.LogRequest;
import dev.reeve.api.request.NetworkRequest;
import dev.reeve.api.request.NodeRequest;
import dev.reeve.api.request.ProjectRequest;
import dev.reeve.api.request.RequestHandler;
import dev.reeve.api.request.RouteRequest;
import dev.reeve.api.request.SecretRequest;
import dev.reeve.api.request.SessionRequest;
import dev.reeve.api.request.StatusRequest;
import dev.reeve.api.request.VolumeRequest;
import dev.reeve.api.rest.RestRoute.Content;
import dev.reeve.api.rest.RestRoute.Response;
import dev.reeve.api.web.GraphqlPost;
import dev.reeve.api.web.GraphqlSocket;
import dev.reeve.api.web.HttpExchange;
import dev.reeve.base.value.Signal;
import dev.reeve.manifest.spec.SecretValue;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The REST table. An agent adds the few routes that need its process, and generates its OpenAPI document from the whole. */
public final class RestRoutes {
    public static final String STORED = "The change was stored. `ok` says whether the services reached their goals.";

    private RestRoutes() {}

    /** The routes that agents, servers and {@code reeve ui} all serve. */
    public static List<RestRoute> common() {
        return List.of(
                route("GET /v1/scope", "scope", "Whether this is a fleet, and whether the caller may only read.")
                        .sends(StatusRequest.Scope.class, _ -> new StatusRequest.Scope()),
                route("GET /v1/projects", "projects", "The projects that are up.")
                        .sends(StatusRequest.ListProjects.class, "projects", _ -> new StatusRequest.ListProjects()),
                route("GET /v1/status", "status", "The state of every instance.", ONLY_PROJECT)
                        .sends(
                                StatusRequest.Status.class,
                                call -> new StatusRequest.Status(
                                        call.get(ONLY_PROJECT).orElse(null))),
                route("GET /v1/dependencies", "dependencies", "What each service waits for.", ONLY_PROJECT)
                        .sends(
                                StatusRequest.Dependencies.class,
                                "services",
                                call -> new StatusRequest.Dependencies(
                                        call.get(ONLY_PROJECT).orElse(null))),
                route(
                                "POST /v1/projects/{project}/start",
                                "start",
                                "Start services and what they depend on.",
                                PROJECT,
                                SERVICES,
                                WAIT)
                        .meaning(STORED)
                        .sends(
                                ProjectRequest.Start.class,
                                call -> new ProjectRequest.Start(call.get(PROJECT), call.get(SERVICES), mode(call))),
                route(
                                "POST /v1/projects/{project}/restart",
                                "restart",
                                "Stop services and start them again.",
                                PROJECT,
                                SERVICES,
                                WAIT)
                        .meaning(STORED)
                        .sends(
                                ProjectRequest.Restart.class,
                                call -> new ProjectRequest.Restart(call.get(PROJECT), call.get(SERVICES), mode(call))),
                route(
                                "POST /v1/projects/{project}/stop",
                                "stop",
                                "Stop services, dependents first.",
                                PROJECT,
                                SERVICES,
                                FORCE)
                        .meaning(STORED)
                        .sends(
                                ProjectRequest.Stop.class,
                                call -> new ProjectRequest.Stop(
                                        call.get(PROJECT), call.get(SERVICES), call.get(FORCE))),
                route(
                                "GET /v1/projects/{project}/logs",
                                "logs",
                                "The services' output, merged by time.",
                                PROJECT,
                                SERVICES,
                                TAIL,
                                SINCE,
                                LEVEL,
                                FOLLOW)
                        .streams(LogRequest.ParsedLogs.class, RestRoutes::logs),
                route(
                                "GET /v1/events",
                                "events",
                                "Boots, and changes of state and health.",
                                ONLY_PROJECT,
                                SERVICES,
                                AFTER,
                                TAIL,
                                FOLLOW)
                        .streams(LogRequest.Events.class, RestRoutes::events),
                route("GET /v1/volumes", "volumes", "The volumes, and the services that use them.")
                        .sends(VolumeRequest.ListVolumes.class, "volumes", _ -> new VolumeRequest.ListVolumes()),
                route("GET /v1/routes", "routes", "The routes that send devices' traffic through services.")
                        .sends(RouteRequest.ListRoutes.class, "routes", _ -> new RouteRequest.ListRoutes()),
                route("GET /v1/nodes", "nodes", "A fleet's nodes, as in `reeve node ls --json`. An agent has none.")
                        .sends(NodeRequest.ListNodes.class, "nodes", _ -> new NodeRequest.ListNodes()),
                route(
                                "POST /graphql",
                                "graphql",
                                "Run a GraphQL operation. A subscription needs 'Accept: text/event-stream'.")
                        .taking(Content.json(GraphqlRequest.class))
                        .runs(
                                call -> GraphqlPost.serve(call.exchange(), call.handler()),
                                Response.ok(
                                        "An object with data, errors or both; or for a subscription, an event for each.",
                                        Content.json(Map.class),
                                        Content.text("text/event-stream")),
                                new Response(400, "The body is not a GraphQL request, as its errors say.", List.of())),
                route("GET /graphql", "graphqlSocket", "Open a WebSocket with the protocol graphql-transport-ws.")
                        .runs(
                                call -> GraphqlSocket.upgrade(call.exchange(), call.handler()),
                                new Response(101, "Done.", List.of())));
    }

    /** The routes that only an agent serves. */
    public static List<RestRoute> agentOnly() {
        return List.of(
                route("GET /v1/health", "health", "Which agent this is. It responds only if the agent's loop does.")
                        .sends(AgentRequest.CheckHealth.class, _ -> new AgentRequest.CheckHealth()),
                route(
                                "DELETE /v1/projects/{project}",
                                "down",
                                "Stop a project, dependents first, and forget it.",
                                PROJECT,
                                VOLUMES)
                        .meaning(STORED)
                        .sends(
                                ProjectRequest.Down.class,
                                call -> new ProjectRequest.Down(call.get(PROJECT), call.get(VOLUMES))),
                route(
                                "POST /v1/projects/{project}/kill",
                                "kill",
                                "Send a signal to the main process of services.",
                                PROJECT,
                                SERVICES,
                                SIGNAL)
                        .sends(ProjectRequest.Kill.class, "services", RestRoutes::kill),
                route(
                                "POST /v1/projects/{project}/exec",
                                "grantExec",
                                "Get a grant to run one command in a running instance. It is valid once, for 60 seconds, for this user.",
                                PROJECT)
                        .taking(Content.json(ExecRoutes.ExecRequest.class))
                        .sends(SessionRequest.GrantExec.class, ExecRoutes::grant),
                route(
                                "POST /v1/exec",
                                "exec",
                                "Use a grant. The body is the command's input. Disconnecting ends the command.",
                                GRANT)
                        .taking(Content.BYTES)
                        .runs(
                                ExecRoutes::attach,
                                Response.ok(
                                        "One record per line, with the exit code last. Empty lines are heartbeats.",
                                        Content.lines(ExecRoutes.ExecOutput.class))),
                route("GET /v1/secrets", "secrets", "The secrets, without their values.")
                        .sends(SecretRequest.ListSecrets.class, "secrets", _ -> new SecretRequest.ListSecrets()),
                route(
                                "PUT /v1/secrets/{secret}",
                                "setSecret",
                                "Store the body as a secret's next version, and restart the services that use it.",
                                SECRET,
                                WAIT)
                        .taking(Content.BYTES)
                        .meaning("The version was stored. `ok` says whether those services became ready.")
                        .sends(SecretRequest.SetSecret.class, RestRoutes::setSecret),
                route("DELETE /v1/secrets/{secret}", "removeSecret", "Remove a secret that no service uses.", SECRET)
                        .runs(
                                RestRoutes::removeSecret,
                                Response.ok("Done.", new Content(HttpExchange.JSON, String.class, "removed"))),
                route("GET /v1/images", "images", "The machine's images, and the services that use them.")
                        .sends(ImageRequest.ListImages.class, "images", _ -> new ImageRequest.ListImages()),
                route("GET /v1/networks", "networks", "The machine's networks, and their members.")
                        .sends(NetworkRequest.ListNetworks.class, "networks", _ -> new NetworkRequest.ListNetworks()),
                route(
                                "POST /v1/routes/{route}/pause",
                                "pauseRoute",
                                "Switch a route off until its schedule next changes.",
                                ROUTE,
                                ROUTE_PROJECT)
                        .sends(RouteRequest.SwitchRoute.class, call -> switchRoute(call, false)),
                route(
                                "POST /v1/routes/{route}/resume",
                                "resumeRoute",
                                "Switch a route on until its schedule next changes.",
                                ROUTE,
                                ROUTE_PROJECT)
                        .sends(RouteRequest.SwitchRoute.class, call -> switchRoute(call, true)),
                route("GET /v1/doctor", "doctor", "What this machine can do for services.", QUICK)
                        .sends(
                                AgentRequest.Diagnose.class,
                                "checks",
                                call -> new AgentRequest.Diagnose(call.get(QUICK))),
                route("GET /metrics", "metrics", "Metrics in Prometheus's text format.")
                        .runs(
                                call -> sendMetrics(call.exchange(), call.handler()),
                                Response.ok("Done.", Content.text("text/plain"))),
                route(
                                "POST /v1/boot",
                                "boot",
                                "Boot services, if the agent has postponed that since a reboot or a halt.")
                        .sends(AgentRequest.Boot.class, _ -> new AgentRequest.Boot()));
    }

    public static ChangeMode mode(RestCall call) {
        return ChangeMode.waiting(call.get(WAIT));
    }

    public static void sendMetrics(HttpExchange exchange, RequestHandler handler)
            throws IOException, InterruptedException {
        exchange.answer(
                200,
                "text/plain; version=0.0.4; charset=utf-8",
                handler.handle(new StatusRequest.Metrics()).getBytes(UTF_8));
    }

    private static LogRequest.ParsedLogs logs(RestCall call) {
        Optional<Instant> since = call.get(SINCE);
        Optional<LogLevel> level = call.get(LEVEL);
        long tail =
                call.get(TAIL).orElse(since.isPresent() || level.isPresent() ? LogQuery.ALL : LogQuery.DEFAULT_TAIL);
        LogQuery query = new LogQuery(tail, since.orElse(Instant.EPOCH), level.orElse(null), call.get(FOLLOW));
        return new LogRequest.ParsedLogs(call.get(PROJECT), call.get(SERVICES), query);
    }

    private static LogRequest.Events events(RestCall call) {
        return new LogRequest.Events(new EventQuery(
                call.get(ONLY_PROJECT).orElse(null),
                call.get(SERVICES),
                call.get(AFTER).orElse(null),
                call.get(TAIL).orElse(LogQuery.DEFAULT_TAIL),
                call.get(FOLLOW)));
    }

    private static ProjectRequest.Kill kill(RestCall call) {
        return new ProjectRequest.Kill(
                call.get(PROJECT), call.get(SERVICES), call.get(SIGNAL).orElse(Signal.KILL));
    }

    private static RouteRequest.SwitchRoute switchRoute(RestCall call, boolean on) {
        return new RouteRequest.SwitchRoute(call.get(ROUTE_PROJECT).orElse(null), call.get(ROUTE), on);
    }

    private static SecretRequest.SetSecret setSecret(RestCall call) throws IOException {
        SecretValue value = new SecretValue(call.exchange().input().readNBytes(SecretValue.MAX_BYTES + 1));
        return SecretRequest.SetSecret.of(call.get(SECRET), value, call.get(WAIT));
    }

    private static void removeSecret(RestCall call) throws IOException, InterruptedException {
        call.handler().handle(new SecretRequest.RemoveSecret(call.get(SECRET)));
        call.exchange().answer(200, Map.of("removed", call.get(SECRET)));
    }
}
