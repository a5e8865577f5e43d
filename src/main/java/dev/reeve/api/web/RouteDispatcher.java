package dev.reeve.api.web;

import static java.util.Objects.requireNonNull;

import dev.reeve.api.ErrorResponse;
import dev.reeve.api.ProblemRecord;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.linux.BackgroundTasks;
import dev.reeve.base.linux.Errno;
import dev.reeve.manifest.InvalidManifestException;
import dev.reeve.manifest.ProjectName;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.InvalidPathException;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.eclipse.jetty.io.EofException;
import org.eclipse.jetty.util.Callback;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Hands a request to its route, and turns a failure into a status. */
public record RouteDispatcher(Map<String, HttpRoute> table) {
    private static final Logger LOG = LoggerFactory.getLogger(RouteDispatcher.class);
    private static final Pattern NAMED = Pattern.compile("/v1/(project|secret|route)s/([^/]+)(.*)");
    private static final Set<String> WITH_BODY = Set.of(
            "POST /v1/up",
            "POST /v1/cli",
            "POST /v1/exec",
            "POST /v1/projects/{project}/exec",
            "PUT /v1/secrets/{secret}",
            "POST /graphql");

    /** Does the work of a request, and ends that whatever comes of it. */
    public static void serve(HttpExchange exchange, Callback done, BackgroundTasks.Step work) {
        try {
            answerOrRefuse(exchange, work);
            done.succeeded();
        } catch (IOException | InterruptedException clientGone) {
            done.failed(new EofException(clientGone));
        } catch (RuntimeException bug) {
            LOG.error("{} {} failed", exchange.method(), exchange.path(), bug);
            done.failed(bug);
        }
    }

    public static void refuse(HttpExchange exchange, Callback done, String why) {
        serve(exchange, done, () -> fail(exchange, 403, new ErrorResponse("forbidden", why)));
    }

    public void dispatch(HttpExchange exchange) throws IOException, InterruptedException {
        Matcher named = NAMED.matcher(exchange.path());
        String path = named.matches() ? named.replaceFirst("/v1/$1s/{$1}$3") : exchange.path();
        HttpRoute route = table.get(exchange.method() + " " + path);
        if (route == null) {
            boolean otherMethod = table.keySet().stream().anyMatch(key -> key.endsWith(" " + path));
            fail(
                    exchange,
                    otherMethod ? 405 : 404,
                    new ErrorResponse(
                            "no_route", "There is no such route. An agent's GET /v1/openapi.yaml lists them."));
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
            } catch (UncheckedIOException failure) {
                throw requireNonNull(failure.getCause());
            } finally {
                exchange.stopHeartbeat();
            }
        } catch (InvalidValueException | InvalidPathException invalid) {
            fail(exchange, 400, new ErrorResponse(ErrorResponse.INVALID, requireNonNull(invalid.getMessage())));
        } catch (InvalidManifestException invalid) {
            exchange.answer(
                    422,
                    Map.of(
                            "error",
                            "invalid_manifest",
                            "message",
                            invalid.getMessage(),
                            "problems",
                            ProblemRecord.of(invalid.problems())));
        } catch (RefusedException refused) {
            int status = switch (refused.kind()) {
                case FORBIDDEN -> 403;
                case UNKNOWN_PROJECT, UNKNOWN_SERVICE, UNKNOWN_SECRET, NOT_FOUND -> 404;
                case CONFLICT -> 409;
                case UNAVAILABLE -> 503;
            };
            fail(exchange, status, ErrorResponse.of(refused));
        } catch (IOException failure) {
            fail(exchange, 503, new ErrorResponse("unavailable", Errno.explain(failure)));
        }
    }

    private static void fail(HttpExchange exchange, int status, ErrorResponse refusal) throws IOException {
        if (exchange.hasBegunAnswer()) {
            throw new IOException(refusal.message());
        }
        exchange.answer(status, refusal);
    }
}
