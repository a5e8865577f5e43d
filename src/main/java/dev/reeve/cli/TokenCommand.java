package dev.reeve.cli;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.json.Json;
import dev.reeve.base.linux.LocalAddresses;
import dev.reeve.base.value.Durations;
import dev.reeve.manifest.ServerAddress;
import dev.reeve.manifest.ServerNames;
import dev.reeve.server.provisioning.CloudInitUserData;
import dev.reeve.server.provisioning.ServedRepositories;
import dev.reeve.server.provisioning.ServedSpecs;
import dev.reeve.server.trust.ServerKeyStore;
import dev.reeve.server.trust.TokenClaims;
import java.io.IOException;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "token",
        description = "Make a token, by which a node gets its spec from this host's server.",
        footer = """

        Examples:
          reeve token --node web1 --spec web
          reeve token --node web1 --spec web --cloud-init --server https://10.0.0.1:44443
          reeve token --repository app --ttl 30d""")
final class TokenCommand extends StandaloneCommand {
    /** Any address that leads out. Nothing is sent to it. */
    private static final String ELSEWHERE = "192.0.2.1";

    @Option(names = "--node", order = 1, paramLabel = "NODE", description = "The one node that may use it.")
    @Nullable
    String node;

    @Option(
            names = "--spec",
            order = 2,
            paramLabel = "SPEC",
            description = "The one spec that it gets, with that one's repository.")
    @Nullable
    String spec;

    @Option(names = "--repository", order = 3, paramLabel = "NAME", description = "Instead: one for cloning only this.")
    @Nullable
    String repository;

    @Option(
            names = "--admin",
            order = 4,
            description = "Instead: one for listing the specs and cloning any repository.")
    boolean admin;

    @Option(names = "--ttl", order = 5, paramLabel = "DURATION", description = "How long it holds; 24h if unsaid.")
    String lifetime = "24h";

    @Option(
            names = "--cloud-init",
            order = 6,
            description = "Print user-data that installs Reeve and fetches the spec.")
    boolean cloudInit;

    @Option(
            names = "--server",
            order = 7,
            paramLabel = "URL",
            description = "Where that machine finds this one; its usual address if unsaid.")
    @Nullable
    String server;

    @Option(names = "--json", order = 8, description = "Print JSON.")
    boolean json;

    /** {@code userData} is null unless it was asked for. */
    private record Issued(
            String token, Instant expires, @Nullable String userData) {}

    @Override
    int run(CommandEnvironment context) throws IOException, InterruptedException {
        if ((node == null) != (spec == null)
                || Stream.of(node != null, repository != null, admin)
                                .filter(given -> given)
                                .count()
                        != 1) {
            throw new InvalidValueException("Give --node with --spec, or else --repository or --admin.");
        }
        if ((cloudInit && node == null) || (server != null && !cloudInit)) {
            throw new InvalidValueException("--cloud-init goes with --node, and --server with --cloud-init.");
        }
        Instant expires = Instant.now().plus(Durations.parsePositive(lifetime)).truncatedTo(ChronoUnit.SECONDS);
        ServerKeyStore credentials = ServerKeyStore.of(context.home()).require();
        if (spec != null) {
            new ServedSpecs(context.home()).read(spec);
        } else if (repository != null) {
            new ServedRepositories(context.home(), context.caller().environment()).open(repository, false);
        }
        TokenClaims.Kind kind =
                node != null ? TokenClaims.Kind.NODE : admin ? TokenClaims.Kind.ADMIN : TokenClaims.Kind.REPOSITORY;
        String subject = node != null ? ServerNames.node(node) : requireNonNullElse(repository, "");
        String token = credentials
                .keys()
                .mint(kind, subject, requireNonNullElse(spec, ""), expires, credentials.fingerprint());
        String userData = cloudInit ? CloudInitUserData.of(address(), token, credentials) : null;
        context.console()
                .result(
                        json
                                ? Json.write(new Issued(token, expires, userData))
                                : requireNonNullElse(userData, token).stripTrailing());
        return 0;
    }

    private ServerAddress address() {
        return server != null
                ? ServerAddress.parse(server)
                : new ServerAddress(
                        LocalAddresses.sourceAddressFor(ELSEWHERE)
                                .orElseThrow(
                                        () -> new InvalidValueException(
                                                "This host has no default route. Say with --server where the machine finds it.")),
                        ServerAddress.DEFAULT_PORT);
    }
}
