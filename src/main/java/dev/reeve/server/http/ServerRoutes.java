package dev.reeve.server.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.api.ErrorReport;
import dev.reeve.api.rest.DashboardRoutes;
import dev.reeve.api.web.HttpExchange;
import dev.reeve.base.concurrent.BackgroundTasks;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.json.Json;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.keys.RepositoryUse;
import dev.reeve.server.provisioning.GitRepository;
import dev.reeve.server.provisioning.RuntimeTarball;
import dev.reeve.server.provisioning.ServedRepositories;
import dev.reeve.server.provisioning.ServedSpecs;
import dev.reeve.server.provisioning.SpecBundles;
import dev.reeve.server.trust.ServerKeyStore;
import dev.reeve.server.trust.TokenClaims;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Base64;
import java.util.Map;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A server's routes. All need a token or a certificate, except the health check, the dashboard's files and enrolment. */
final class ServerRoutes {
    /** A header of {@code /health}. It gives the server's build, and whether it runs in the background. */
    static final String ABOUT = "Reeve-Server";

    private static final Logger LOG = LoggerFactory.getLogger(ServerRoutes.class);
    private static final Pattern SPEC = Pattern.compile("/spec/([^/]+)(/parcel)?");
    private static final Pattern GIT =
            Pattern.compile("/git/([^/]+?)(?:\\.git)?/(info/refs|git-upload-pack|git-receive-pack)");
    private static final int MAX_GIT_REQUEST_BYTES = 8 << 20;
    private static final int MAX_GIT_PROCESSES = 8;
    private static final Duration QUEUE_TIMEOUT = Duration.ofSeconds(20);

    private final ServerDaemon.Options options;
    private final PreAuthLimiter limiter;
    private final ServedSpecs specs;
    private final FleetRoutes fleet;
    private final Semaphore gitSlots = new Semaphore(MAX_GIT_PROCESSES, true);

    ServerRoutes(ServerDaemon.Options options, PreAuthLimiter limiter, FleetRoutes fleet) {
        this.fleet = fleet;
        this.options = options;
        this.limiter = limiter;
        this.specs = new ServedSpecs(options.home());
    }

    void serve(HttpExchange exchange) throws IOException, InterruptedException {
        if (DashboardRoutes.serves(exchange.path())) {
            new DashboardRoutes(credential -> fleet.handlerFor(exchange, credential)).serve(exchange);
            return;
        }
        exchange.setHeader("Cache-Control", "no-store");
        try {
            route(exchange);
        } catch (IOException | RuntimeException failure) {
            refuse(exchange, forCaller(exchange, ErrorReport.forClient(failure, exchange.toString())));
        }
    }

    private static void refuse(HttpExchange exchange, ErrorReport report) throws IOException {
        if (report.code().httpStatus() == 401) {
            exchange.setHeader("WWW-Authenticate", "Basic realm=\"reeve\"");
        }
        if (exchange.hasBody()) {
            exchange.setHeader("Connection", "close");
        }
        exchange.refuse(report);
    }

    /** The server's own failures may name its files, so their details go only to its log. */
    private static ErrorReport forCaller(HttpExchange exchange, ErrorReport report) {
        return switch (report.code()) {
            case INVALID_REQUEST -> new ErrorReport(ErrorCode.BAD_REQUEST, report.message());
            case IO_ERROR, INVALID_MANIFEST, DAEMON_FAILED, INTERNAL -> {
                LOG.warn("{} failed: {}", exchange, report.message().replace('\n', ' '));
                yield new ErrorReport(ErrorCode.FAILED, "The server could not do this. Its log says why.");
            }
            default -> {
                LOG.info("{} refused: {}", exchange, report.code().httpError());
                yield report;
            }
        };
    }

    /** Monitors poll often, so a failure is not logged. */
    private void answerHealth(HttpExchange exchange) throws IOException, InterruptedException {
        try {
            fleet.expectHealthy();
            exchange.answer(200, HttpExchange.JSON, ServerClient.HEALTHY);
        } catch (RefusedException outOfService) {
            exchange.refuse(ErrorReport.of(outOfService));
        }
    }

    private void route(HttpExchange exchange) throws IOException, InterruptedException {
        Matcher spec = SPEC.matcher(exchange.path());
        Matcher git = GIT.matcher(exchange.path());
        if (exchange.path().equals("/health")) {
            exchange.expectMethod("GET");
            exchange.setHeader(ABOUT, options.build().id() + " " + options.detached());
            answerHealth(exchange);
        } else if (exchange.path().startsWith("/fleet/")) {
            fleet.serve(exchange);
        } else if (exchange.path().equals("/specs")) {
            boolean isAdmin = admit(exchange).kind() == TokenClaims.Kind.ADMIN;
            require(isAdmin, ErrorCode.NOT_ADMIN, "Only a token from `reeve token --admin` may list the specs.");
            exchange.answer(200, HttpExchange.JSON, Json.write(Map.of("specs", specs.names())));
        } else if (exchange.path().equals("/reeve.tar.gz")) {
            admit(exchange);
            sendTarball(exchange);
        } else if (spec.matches()) {
            sendSpec(exchange, admit(exchange), spec.group(1), spec.group(2) != null);
        } else if (git.matches()) {
            serveGit(exchange, git.group(1), git.group(2));
        } else {
            throw new RefusedException(ErrorCode.NO_ROUTE, "There is no such route.");
        }
    }

    private TokenClaims admit(HttpExchange exchange) throws IOException {
        exchange.expectMethod("GET");
        TokenClaims token = verify(exchange);
        limiter.admit(exchange);
        return token;
    }

    private TokenClaims verify(HttpExchange exchange) throws IOException {
        return ServerKeyStore.of(options.home()).keys().verify(token(exchange));
    }

    /** Returns the bearer token, or the basic password, which is how git sends a token. */
    private static String token(HttpExchange exchange) {
        String[] parts = exchange.header("Authorization").split(" +", 2);
        if (parts.length == 2 && Values.normalize(parts[0]).equals("bearer")) {
            return parts[1].strip();
        }
        try {
            if (parts.length == 2 && Values.normalize(parts[0]).equals("basic")) {
                return new String(Base64.getDecoder().decode(parts[1].strip()), UTF_8).replaceFirst("^[^:]*:", "");
            }
        } catch (IllegalArgumentException malformed) {
            return "";
        }
        throw new RefusedException(
                ErrorCode.NO_TOKEN, "This needs a token from `reeve token`, as 'Authorization: Bearer TOKEN'.");
    }

    private void sendSpec(HttpExchange exchange, TokenClaims token, String node, boolean asBundle)
            throws IOException, InterruptedException {
        require(
                token.kind() == TokenClaims.Kind.NODE && token.subject().equals(node),
                ErrorCode.WRONG_NODE,
                "This token is for " + token.describe() + ", not for the node " + Values.quote(node) + ".");
        if (asBundle) {
            OutputStream output = exchange.output("application/octet-stream");
            SpecBundles bundles = new SpecBundles(options.home(), options.environment());
            withGitSlot(() -> bundles.write(token.spec(), exchange.parameter("have"), output));
            output.close();
        } else {
            exchange.answer(200, "application/yaml", specs.read(token.spec()));
        }
        LOG.info("{} got the spec {}", exchange, token.spec());
    }

    private void sendTarball(HttpExchange exchange) throws IOException, InterruptedException {
        Path file = new RuntimeTarball(options.home(), options.build(), options.environment()).obtain();
        exchange.setHeader("Content-Length", Long.toString(Files.size(file)));
        OutputStream output = exchange.output("application/gzip");
        Files.copy(file, output);
        output.close();
    }

    /** Git's smart protocol, in its stateless form. */
    private void serveGit(HttpExchange exchange, String name, String route) throws IOException, InterruptedException {
        boolean lists = route.equals("info/refs");
        exchange.expectMethod(lists ? "GET" : "POST");
        TokenClaims token = verify(exchange);
        require(
                mayRead(token, name),
                ErrorCode.WRONG_REPOSITORY,
                "This token is for " + token.describe() + ", which may not read " + Values.quote(name) + ".");
        require(
                (lists ? exchange.parameter("service") : route).equals("git-upload-pack"),
                ErrorCode.READ_ONLY,
                "Repositories are served only for reading, and only to git's smart protocol.");
        byte[] request = lists ? new byte[0] : exchange.bodyBytes(MAX_GIT_REQUEST_BYTES);
        limiter.admit(exchange);
        boolean version2 = exchange.header("Git-Protocol").matches("(.*:)?version=2(:.*)?");
        withGitSlot(() -> {
            GitRepository git = new ServedRepositories(options.home(), options.environment()).open(name, lists);
            OutputStream output =
                    exchange.output("application/x-git-upload-pack-" + (lists ? "advertisement" : "result"));
            if (lists && !version2) {
                output.write("001e# service=git-upload-pack\n0000".getBytes(UTF_8));
            }
            Map<String, String> variables = Map.of("GIT_PROTOCOL", version2 ? "version=2" : "");
            String mode = lists ? "--advertise-refs" : "--strict";
            git.in(git.directory(), variables, "upload-pack", "--stateless-rpc", mode, ".")
                    .run(new ByteArrayInputStream(request), output);
            output.close();
        });
    }

    private boolean mayRead(TokenClaims token, String repository) throws IOException {
        return switch (token.kind()) {
            case ADMIN -> true;
            case REPOSITORY -> token.subject().equals(repository);
            case NODE ->
                RepositoryUse.of(token.spec() + ".yaml", specs.read(token.spec()))
                        .filter(named -> named.repository().equals(repository))
                        .isPresent();
        };
    }

    private void withGitSlot(BackgroundTasks.Step work) throws IOException, InterruptedException {
        if (!gitSlots.tryAcquire(QUEUE_TIMEOUT.toMillis(), TimeUnit.MILLISECONDS)) {
            throw new RefusedException(ErrorCode.BUSY, "The server is busy with other machines. Try again.");
        }
        try {
            work.run();
        } finally {
            gitSlots.release();
        }
    }

    private static void require(boolean allowed, ErrorCode code, String message) {
        if (!allowed) {
            throw new RefusedException(code, message);
        }
    }
}
