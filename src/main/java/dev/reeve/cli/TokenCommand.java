package dev.reeve.cli;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.linux.LocalAddresses;
import dev.reeve.base.value.Durations;
import dev.reeve.base.value.Values;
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
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "token",
        description = "Create a token that lets a node fetch its spec from this host's server.",
        footer = """

        Examples:
          reeve token --node web1 --spec web
          reeve token --node web1 --spec web --cloud-init --server https://10.0.0.1:44443
          reeve token --repository app --ttl 30d""")
final class TokenCommand extends ReportingCommand {
    /** An address that is reached by the default route. Nothing is sent to it. */
    private static final String ELSEWHERE = "192.0.2.1";

    @Option(names = "--node", paramLabel = "NODE", description = "The only node that may use the token.")
    @Nullable
    String node;

    @Option(names = "--spec", paramLabel = "SPEC", description = "The spec that it may fetch, with its repository.")
    @Nullable
    String spec;

    @Option(names = "--repository", paramLabel = "NAME", description = "A token for cloning only this repository.")
    @Nullable
    String repository;

    @Option(names = "--admin", description = "A token for listing specs and cloning any repository.")
    boolean admin;

    @Option(names = "--ttl", paramLabel = "DURATION", description = "How long it is valid. Default: 24h.")
    String lifetime = "24h";

    @Option(names = "--cloud-init", description = "Print user-data that installs Reeve and fetches the spec.")
    boolean cloudInit;

    @Option(
            names = "--server",
            paramLabel = "URL",
            description = "The server's URL in the user-data. Default: this host's main address.")
    @Nullable
    String server;

    /** {@code userData} is null unless it was asked for. */
    private record Issued(
            String token, Instant expires, @Nullable String userData) {}

    @Override
    int run(CommandEnvironment context) throws IOException, InterruptedException {
        if ((node == null) != (spec == null)
                || Collections.frequency(List.of(node != null, repository != null, admin), true) != 1) {
            throw new InvalidValueException("Give --node with --spec, or else --repository or --admin.");
        }
        if ((cloudInit && node == null) || (server != null && !cloudInit)) {
            throw new InvalidValueException("--cloud-init requires --node, and --server requires --cloud-init.");
        }
        Instant expires = Instant.now()
                .plus(Values.parseNamed("--ttl", lifetime, Durations::parsePositive))
                .truncatedTo(ChronoUnit.SECONDS);
        ServerKeyStore credentials = ServerKeyStore.of(context.home()).require();
        if (spec != null) {
            new ServedSpecs(context.home()).read(spec);
        } else if (repository != null) {
            new ServedRepositories(context.home(), context.variables()).open(repository, false);
        }
        TokenClaims.Kind kind =
                node != null ? TokenClaims.Kind.NODE : admin ? TokenClaims.Kind.ADMIN : TokenClaims.Kind.REPOSITORY;
        String subject = node != null ? ServerNames.node(node) : requireNonNullElse(repository, "");
        String token = credentials
                .keys()
                .mint(kind, subject, requireNonNullElse(spec, ""), expires, credentials.fingerprint());
        String userData = cloudInit ? CloudInitUserData.of(address(), token, credentials) : null;
        String text = requireNonNullElse(userData, token).stripTrailing();
        return report(context, new Issued(token, expires, userData), text);
    }

    private ServerAddress address() {
        if (server != null) {
            return ServerAddress.parse(server);
        }
        String host = LocalAddresses.sourceAddressFor(ELSEWHERE)
                .orElseThrow(
                        () -> new InvalidValueException("This host has no default route. Give its URL with --server."));
        return new ServerAddress(host, ServerAddress.DEFAULT_PORT);
    }
}
