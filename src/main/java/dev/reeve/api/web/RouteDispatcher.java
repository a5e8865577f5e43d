package dev.reeve.api.web;

import dev.reeve.api.ErrorResponse;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.manifest.ProjectName;
import java.io.IOException;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Passes a request to its route. */
public record RouteDispatcher(Map<String, HttpRoute> table) {
    private static final Pattern NAMED = Pattern.compile("/v1/(project|secret|route)s/([^/]+)(.*)");
    private static final Set<String> WITH_BODY = Set.of(
            "POST /v1/up",
            "POST /v1/cli",
            "POST /v1/exec",
            "POST /v1/projects/{project}/exec",
            "PUT /v1/secrets/{secret}",
            "POST /graphql");

    public void dispatch(HttpExchange exchange) throws IOException, InterruptedException {
        Matcher named = NAMED.matcher(exchange.path());
        String path = named.matches() ? named.replaceFirst("/v1/$1s/{$1}$3") : exchange.path();
        HttpRoute route = table.get(exchange.method() + " " + path);
        if (route == null) {
            boolean otherMethod = table.keySet().stream().anyMatch(key -> key.endsWith(" " + path));
            exchange.answer(
                    otherMethod ? 405 : 404,
                    new ErrorResponse(
                            ErrorCode.NO_ROUTE, "There is no such route. An agent's GET /v1/openapi.yaml lists them."));
            return;
        }
        exchange.rejectParametersOtherThan(route.parameters());
        if (!WITH_BODY.contains(exchange.method() + " " + path)
                && exchange.input().read() >= 0) {
            throw new InvalidValueException("This route takes no body. Put its parameters in the query.");
        }
        String name = named.matches() ? named.group(2) : "";
        route.action().run(exchange, path.contains("{project}") ? ProjectName.check(name) : name);
    }
}
