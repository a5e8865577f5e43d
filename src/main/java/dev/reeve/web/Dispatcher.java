package dev.reeve.web;

import static java.util.Objects.requireNonNull;

import dev.reeve.api.ProblemRecord;
import dev.reeve.api.Refusal;
import dev.reeve.lifecycle.RefusedException;
import dev.reeve.linux.Errno;
import dev.reeve.linux.Tasks;
import dev.reeve.manifest.InvalidManifestException;
import dev.reeve.manifest.ProjectName;
import dev.reeve.manifest.spec.InvalidValueException;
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
public record Dispatcher(Map<String, Route> table) {
    private static final Logger LOG = LoggerFactory.getLogger(Dispatcher.class);
    private static final Pattern NAMED = Pattern.compile("/v1/(project|secret|route)s/([^/]+)(.*)");
    private static final Set<String> WITH_BODY = Set.of(
            "POST /v1/up",
            "POST /v1/cli",
            "POST /v1/exec",
            "POST /v1/projects/{project}/exec",
            "PUT /v1/secrets/{secret}",
            "POST /graphql");

    /** Does the work of a request, and ends that whatever comes of it. */
    public static void serve(Exchange exchange, Callback done, Tasks.Step work) {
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

    public static void refuse(Exchange exchange, Callback done, String why) {
        serve(exchange, done, () -> fail(exchange, 403, new Refusal("forbidden", why)));
    }

    public void dispatch(Exchange exchange) throws IOException, InterruptedException {
        Matcher named = NAMED.matcher(exchange.path());
        String path = named.matches() ? named.replaceFirst("/v1/$1s/{$1}$3") : exchange.path();
        Route route = table.get(exchange.method() + " " + path);
        if (route == null) {
            boolean otherMethod = table.keySet().stream().anyMatch(key -> key.endsWith(" " + path));
            fail(
                    exchange,
                    otherMethod ? 405 : 404,
                    new Refusal("no_route", "There is no such route. An agent's GET /v1/openapi.yaml lists them."));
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

    private static void answerOrRefuse(Exchange exchange, Tasks.Step work) throws IOException, InterruptedException {
        try {
            try {
                work.run();
            } catch (UncheckedIOException failure) {
                throw requireNonNull(failure.getCause());
            } finally {
                exchange.stopHeartbeat();
            }
        } catch (InvalidValueException | InvalidPathException invalid) {
            fail(exchange, 400, new Refusal(Refusal.INVALID, requireNonNull(invalid.getMessage())));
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
            fail(exchange, status, Refusal.of(refused));
        } catch (IOException failure) {
            fail(exchange, 503, new Refusal("unavailable", Errno.explain(failure)));
        }
    }

    private static void fail(Exchange exchange, int status, Refusal refusal) throws IOException {
        if (exchange.hasBegunAnswer()) {
            throw new IOException(refusal.message());
        }
        exchange.answer(status, refusal);
    }
}
