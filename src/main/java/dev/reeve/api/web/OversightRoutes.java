package dev.reeve.api.web;

import dev.reeve.api.EventQuery;
import dev.reeve.api.Oversight;
import dev.reeve.api.logs.LogLevel;
import dev.reeve.api.logs.LogQuery;
import dev.reeve.base.value.Values;
import java.io.IOException;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/** Maps requests to the operations that agents and fleets share. */
public record OversightRoutes(Oversight oversight) {
    private static final List<String> PROJECT = List.of("project");

    /** By method and path, as in {@code GET /v1/projects/{project}/logs}. */
    public Map<String, HttpRoute> table() {
        Map<String, HttpRoute> table = new TreeMap<>();
        table.put("GET /v1/scope", HttpRoute.answering(List.of(), (_, _) -> oversight.scope()));
        table.put(
                "GET /v1/projects", HttpRoute.answering(List.of(), (_, _) -> Map.of("projects", oversight.projects())));
        table.put(
                "GET /v1/status", HttpRoute.answering(PROJECT, (exchange, _) -> oversight.status(exchange.project())));
        table.put(
                "GET /v1/dependencies",
                HttpRoute.answering(
                        PROJECT, (exchange, _) -> Map.of("services", oversight.dependencies(exchange.project()))));
        table.put(
                "POST /v1/projects/{project}/start",
                HttpRoute.answering(
                        List.of("service", "wait"),
                        (exchange, project) -> oversight.start(project, exchange.services(), exchange.mode())));
        table.put(
                "POST /v1/projects/{project}/restart",
                HttpRoute.answering(
                        List.of("service", "wait"),
                        (exchange, project) -> oversight.restart(project, exchange.services(), exchange.mode())));
        table.put(
                "POST /v1/projects/{project}/stop",
                HttpRoute.answering(
                        List.of("service", "force"),
                        (exchange, project) -> oversight.stop(project, exchange.services(), exchange.flag("force"))));
        table.put(
                "GET /v1/projects/{project}/logs",
                new HttpRoute(List.of("service", "tail", "since", "level", "follow"), this::logs));
        table.put(
                "GET /v1/events",
                new HttpRoute(
                        List.of("project", "service", "after", "tail", "follow"), (exchange, _) -> events(exchange)));
        table.put("GET /v1/volumes", HttpRoute.answering(List.of(), (_, _) -> Map.of("volumes", oversight.volumes())));
        table.put("GET /v1/routes", HttpRoute.answering(List.of(), (_, _) -> Map.of("routes", oversight.routes())));
        table.put("GET /v1/nodes", HttpRoute.answering(List.of(), (_, _) -> Map.of("nodes", oversight.nodes())));
        table.put("POST /graphql", new HttpRoute(List.of(), (exchange, _) -> GraphqlPost.serve(exchange, oversight)));
        table.put(
                "GET /graphql", new HttpRoute(List.of(), (exchange, _) -> GraphqlSocket.upgrade(exchange, oversight)));
        return table;
    }

    private void logs(HttpExchange exchange, String project) throws IOException, InterruptedException {
        Optional<Instant> since =
                exchange.parameter("since", text -> LogQuery.parseSince(text, Instant.now(), ZoneOffset.UTC));
        Optional<LogLevel> level = exchange.parameter("level", LogQuery::parseLevel);
        LogQuery query = new LogQuery(
                tail(exchange).orElse(since.isPresent() || level.isPresent() ? LogQuery.ALL : LogQuery.DEFAULT_TAIL),
                since.orElse(Instant.EPOCH),
                level.orElse(null),
                exchange.flag("follow"));
        oversight.logs(project, exchange.services(), query, exchange.lines());
    }

    private void events(HttpExchange exchange) throws IOException, InterruptedException {
        EventQuery query = new EventQuery(
                exchange.project(),
                exchange.services(),
                exchange.parameter("after", text -> Values.whole(text, 0, Long.MAX_VALUE))
                        .orElse(null),
                tail(exchange).orElse(LogQuery.DEFAULT_TAIL),
                exchange.flag("follow"));
        oversight.events(query, exchange.lines());
    }

    private static Optional<Long> tail(HttpExchange exchange) {
        return exchange.parameter("tail", LogQuery::parseTail);
    }
}
