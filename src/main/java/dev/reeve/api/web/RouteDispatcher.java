package dev.reeve.api.web;

import dev.reeve.api.ErrorReport;
import dev.reeve.api.ErrorResponse;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.linux.BackgroundTasks;
import dev.reeve.manifest.ProjectName;
import java.io.IOException;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.eclipse.jetty.io.EofException;
import org.eclipse.jetty.util.Callback;

/** Hands a request to its route, and turns a failure into a status. */
public record RouteDispatcher(Map<String, HttpRoute> table) {
    private static final Pattern NAMED = Pattern.compile("/v1/(project|secret|route)s/([^/]+)(.*)");
    private static final Set<String> WITH_BODY = Set.of(
            "POST /v1/up",
            "POST /v1/cli",
            "POST /v1/exec",
            "POST /v1/projects/{project}/exec",
            "PUT /v1/secrets/{secret}",
            "POST /graphql");

    /** Runs the work of a request, and completes the request whatever the outcome. */
    public static void serve(HttpExchange exchange, Callback done, BackgroundTasks.Step work) {
        try {
            answerOrRefuse(exchange, work);
            done.succeeded();
        } catch (IOException | InterruptedException clientGone) {
            done.failed(new EofException(clientGone));
        }
    }

    public static void refuse(HttpExchange exchange, Callback done, String why) {
        serve(exchange, done, () -> exchange.answer(403, new ErrorResponse(ErrorCode.FORBIDDEN, why)));
    }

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

    private static void answerOrRefuse(HttpExchange exchange, BackgroundTasks.Step work)
            throws IOException, InterruptedException {
        try {
            try {
                work.run();
            } finally {
                exchange.stopHeartbeat();
            }
        } catch (IOException | RuntimeException failure) {
            ErrorReport report = ErrorReport.forClient(failure, exchange.method() + " " + exchange.path());
            if (exchange.hasBegunAnswer()) {
                throw new IOException(report.message(), failure);
            }
            exchange.answer(report.code().httpStatus(), ErrorResponse.of(report));
        }
    }
}
