package dev.reeve.server.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.api.ErrorReport;
import dev.reeve.api.web.DashboardRoutes;
import dev.reeve.api.web.HttpExchange;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.json.Json;
import dev.reeve.base.linux.BackgroundTasks;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.RepositoryUse;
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
import java.util.Map;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.io.EofException;
import org.eclipse.jetty.util.Callback;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What a server answers, and to whom. Only its health, the dashboard's empty page and asking to join need no token or certificate. */
final class ServerRoutes {
    /** Of {@code /health}: its build, and whether it runs in the background. */
    static final String ABOUT = "Reeve-Server";

    private static final Logger LOG = LoggerFactory.getLogger(ServerRoutes.class);
    private static final Pattern SPEC = Pattern.compile("/spec/([^/]+)(/parcel)?");
    private static final Pattern GIT =
            Pattern.compile("/git/([^/]+?)(?:\\.git)?/(info/refs|git-upload-pack|git-receive-pack)");
    private static final int MAX_GIT_REQUEST_BYTES = 8 << 20;
    private static final int GITS_AT_ONCE = 8;
    private static final Duration QUEUE_PATIENCE = Duration.ofSeconds(20);

    private final ServerDaemon.Options options;
    private final ServedSpecs specs;
    private final FleetRoutes fleet;
    private final Semaphore gits = new Semaphore(GITS_AT_ONCE, true);

    ServerRoutes(ServerDaemon.Options options, FleetRoutes fleet) {
        this.fleet = fleet;
        this.options = options;
        this.specs = new ServedSpecs(options.home());
    }

    void serve(Call call, Callback done) {
        if (DashboardRoutes.serves(call.path())) {
            new DashboardRoutes(credential -> fleet.oversight(call, credential))
                    .serve(new HttpExchange(call.request(), call.response(), ""), done);
            return;
        }
        try {
            answerOrRefuse(call);
            call.expectOpen();
            done.succeeded();
        } catch (IOException | InterruptedException cutShort) {
            done.failed(new EofException(cutShort));
        }
    }

    private void answerOrRefuse(Call call) throws IOException, InterruptedException {
        try {
            route(call);
        } catch (IOException | RuntimeException failure) {
            call.refuse(forCaller(call, ErrorReport.forClient(failure, call.describe())));
        }
    }

    /** The server's own failures may name its files, so their details go only to its log. */
    private static ErrorReport forCaller(Call call, ErrorReport report) {
        return switch (report.code()) {
            case INVALID_REQUEST -> new ErrorReport(ErrorCode.BAD_REQUEST, report.message());
            case IO_ERROR, INVALID_MANIFEST, DAEMON_FAILED, INTERNAL -> {
                LOG.warn("{} failed: {}", call.describe(), report.message().replace('\n', ' '));
                yield new ErrorReport(ErrorCode.FAILED, "The server could not do this. Its log says why.");
            }
            default -> {
                LOG.info("{} refused: {}", call.describe(), report.code().httpError());
                yield report;
            }
        };
    }

    /** Monitors ask often, so a refusal is not logged. */
    private void answerHealth(Call call) throws IOException, InterruptedException {
        try {
            fleet.expectHealthy();
            call.answer(Call.JSON, ServerClient.HEALTHY.getBytes(UTF_8));
        } catch (RefusedException outOfService) {
            call.refuse(ErrorReport.of(outOfService));
        }
    }

    private void route(Call call) throws IOException, InterruptedException {
        Matcher spec = SPEC.matcher(call.path());
        Matcher git = GIT.matcher(call.path());
        if (call.path().equals("/health")) {
            call.expect("GET");
            call.response().getHeaders().put(ABOUT, options.build().id() + " " + options.detached());
            answerHealth(call);
        } else if (call.path().startsWith("/fleet/")) {
            fleet.serve(call);
        } else if (call.path().equals("/specs")) {
            demand(
                    admit(call).kind() == TokenClaims.Kind.ADMIN,
                    ErrorCode.NOT_ADMIN,
                    "Only a token from `reeve token --admin` may list the specs.");
            call.answer(Call.JSON, Json.write(Map.of("specs", specs.names())).getBytes(UTF_8));
        } else if (call.path().equals("/reeve.tar.gz")) {
            admit(call);
            sendTarball(call);
        } else if (spec.matches()) {
            sendSpec(call, admit(call), spec.group(1), spec.group(2) != null);
        } else if (git.matches()) {
            serveGit(call, git.group(1), git.group(2));
        } else {
            throw new RefusedException(ErrorCode.NO_ROUTE, "There is no such route.");
        }
    }

    private TokenClaims admit(Call call) throws IOException {
        call.expect("GET");
        TokenClaims token = verify(call);
        call.admit().run();
        return token;
    }

    private TokenClaims verify(Call call) throws IOException {
        return ServerKeyStore.of(options.home()).keys().verify(call.token());
    }

    private void sendSpec(Call call, TokenClaims token, String node, boolean asParcel)
            throws IOException, InterruptedException {
        demand(
                token.kind() == TokenClaims.Kind.NODE && token.subject().equals(node),
                ErrorCode.WRONG_NODE,
                "This token is for " + token.describe() + ", not for the node " + Values.quote(node) + ".");
        if (asParcel) {
            OutputStream output = call.output("application/octet-stream");
            inTurn(() -> new SpecBundles(options.home(), options.environment())
                    .write(token.spec(), call.parameter("have"), output));
            output.close();
        } else {
            call.answer("application/yaml", specs.read(token.spec()));
        }
        LOG.info("{} got the spec {}", call.describe(), token.spec());
    }

    private void sendTarball(Call call) throws IOException, InterruptedException {
        Path file = new RuntimeTarball(options.home(), options.build(), options.environment()).obtain();
        call.response().getHeaders().put(HttpHeader.CONTENT_LENGTH, Files.size(file));
        OutputStream output = call.output("application/gzip");
        Files.copy(file, output);
        output.close();
    }

    /** Git's smart protocol, whose every request stands alone. */
    private void serveGit(Call call, String name, String route) throws IOException, InterruptedException {
        boolean lists = route.equals("info/refs");
        call.expect(lists ? "GET" : "POST");
        TokenClaims token = verify(call);
        demand(
                mayRead(token, name),
                ErrorCode.WRONG_REPOSITORY,
                "This token is for " + token.describe() + ", which may not read " + Values.quote(name) + ".");
        demand(
                (lists ? call.parameter("service") : route).equals("git-upload-pack"),
                ErrorCode.READ_ONLY,
                "Repositories are served only for reading, and only to git's smart protocol.");
        byte[] request = lists ? new byte[0] : call.body(MAX_GIT_REQUEST_BYTES);
        call.admit().run();
        boolean second = call.header("Git-Protocol").matches("(.*:)?version=2(:.*)?");
        inTurn(() -> {
            GitRepository git = new ServedRepositories(options.home(), options.environment()).open(name, lists);
            OutputStream output = call.output("application/x-git-upload-pack-" + (lists ? "advertisement" : "result"));
            if (lists && !second) {
                output.write("001e# service=git-upload-pack\n0000".getBytes(UTF_8));
            }
            git.in(
                            git.directory(),
                            Map.of("GIT_PROTOCOL", second ? "version=2" : ""),
                            "upload-pack",
                            "--stateless-rpc",
                            lists ? "--advertise-refs" : "--strict",
                            ".")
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

    private void inTurn(BackgroundTasks.Step work) throws IOException, InterruptedException {
        if (!gits.tryAcquire(QUEUE_PATIENCE.toMillis(), TimeUnit.MILLISECONDS)) {
            throw new RefusedException(ErrorCode.BUSY, "The server is busy with other machines. Try again.");
        }
        try {
            work.run();
        } finally {
            gits.release();
        }
    }

    private static void demand(boolean allowed, ErrorCode code, String message) {
        if (!allowed) {
            throw new RefusedException(code, message);
        }
    }
}
