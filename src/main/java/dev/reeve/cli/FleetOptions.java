package dev.reeve.cli;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.api.request.RequestHandler;
import dev.reeve.api.wire.ServerDialer;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.tls.BearerToken;
import dev.reeve.base.tls.PinnedTrustManager;
import dev.reeve.cli.remote.FleetClient;
import dev.reeve.cli.remote.FleetContexts;
import dev.reeve.cli.remote.FleetProjectBuilder;
import dev.reeve.cli.remote.RemoteFleet;
import dev.reeve.host.daemon.ReeveHome;
import dev.reeve.manifest.ServerAddress;
import dev.reeve.server.http.ServerControl;
import dev.reeve.server.trust.ServerKeyStore;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** Whether a command goes to a fleet, and to which. */
class FleetOptions {
    static final String CREDENTIAL = "REEVE_CREDENTIAL";

    private static final String CONTEXT = "REEVE_CONTEXT";

    @Option(
            names = "--server",
            order = 95,
            paramLabel = "URL",
            description = "Go to this fleet. Commas part several servers.")
    @Nullable
    String server;

    @Option(
            names = "--context",
            order = 96,
            paramLabel = "NAME",
            description = "Go to this saved fleet, or to 'local'.")
    @Nullable
    String context;

    /** For commands that may make a volume. */
    static final class WithNode extends FleetOptions {
        @Option(
                names = "--node",
                order = 97,
                paramLabel = "NODE",
                description = "In a fleet, where a new volume is to live.")
        @Nullable
        String node;

        @Override
        @Nullable
        String node() {
            return node;
        }
    }

    @Nullable
    String node() {
        return null;
    }

    /** Where no option can be given. It reads no file unless there are contexts. */
    static boolean mayBeFleet(CommandEnvironment context) {
        return context.caller().environment().containsKey(CONTEXT) || FleetContexts.exist(context.home());
    }

    boolean namesFleet(CommandEnvironment command) throws IOException {
        boolean named = server != null || contextName(command).isPresent();
        if (!named && node() != null) {
            throw new InvalidValueException("--node is for a fleet. Add --server or --context.");
        }
        return named;
    }

    private Optional<String> contextName(CommandEnvironment command) throws IOException {
        if (server != null && context != null) {
            throw new InvalidValueException("Give --server or --context, not both.");
        }
        String given =
                requireNonNullElse(context, command.caller().environment().getOrDefault(CONTEXT, ""));
        return Optional.ofNullable(
                        given.isEmpty() ? FleetContexts.read(command.home()).current() : given)
                .filter(name -> server == null && !name.equals(FleetContexts.LOCAL));
    }

    /** Where no fleet is named, that of this host's own servers. */
    FleetClient client(CommandEnvironment command) throws IOException {
        ReeveHome home = command.home();
        FleetContexts contexts = FleetContexts.read(home);
        Optional<String> name = contextName(command);
        if (name.isPresent()) {
            FleetContexts.Saved saved = contexts.require(name.get());
            return savedClient(command, name.get(), saved, ServerAddress.parseAll(String.join(",", saved.servers())));
        }
        List<ServerAddress> servers = server != null ? ServerAddress.parseAll(server) : ServerControl.running(home);
        String credential = command.caller().environment().getOrDefault(CREDENTIAL, "");
        if (server != null && !credential.isEmpty()) {
            BearerToken token = parseCredential(credential);
            return new FleetClient(
                    servers,
                    new ServerDialer(new PinnedTrustManager(token.authority()), null, token),
                    _ -> {},
                    command.console()::warn);
        }
        for (Map.Entry<String, FleetContexts.Saved> saved : contexts.contexts().entrySet()) {
            if (server != null
                    && servers.stream()
                            .map(ServerAddress::toString)
                            .anyMatch(saved.getValue().servers()::contains)) {
                return savedClient(command, saved.getKey(), saved.getValue(), servers);
            }
        }
        ServerKeyStore own = ServerKeyStore.of(home);
        if (!own.exist() || servers.isEmpty()) {
            throw new RefusedException(
                    ErrorCode.SERVER_UNREACHABLE,
                    server != null
                            ? "There is no credential for " + server + ". Set " + CREDENTIAL
                                    + " to one from `reeve credential create`, or save it with `reeve context add`."
                            : "No fleet is named, and no server runs here. Use --server, a context, or `reeve server start`.");
        }
        return new FleetClient(
                servers,
                new ServerDialer(new PinnedTrustManager(own.fingerprint()), own.clientIdentity(), null),
                _ -> {},
                command.console()::warn);
    }

    static BearerToken parseCredential(String text) {
        return BearerToken.read(text)
                .orElseThrow(() ->
                        new InvalidValueException("That is not a whole credential from `reeve credential create`."));
    }

    /** It learns of a new authority from a server that the old one has certified. */
    private static FleetClient savedClient(
            CommandEnvironment command, String name, FleetContexts.Saved saved, List<ServerAddress> servers)
            throws IOException {
        Consumer<List<String>> trusted = authorities -> {
            try {
                if (!authorities.equals(saved.authorities())) {
                    FleetContexts.change(
                            command.home(),
                            all -> all.with(
                                    name, new FleetContexts.Saved(saved.servers(), saved.credential(), authorities)));
                }
            } catch (IOException | InterruptedException failure) {
                command.console().warn("The fleet's new authority cannot be saved: " + failure.getMessage());
            }
        };
        return new FleetClient(
                servers,
                new ServerDialer(
                        new PinnedTrustManager(saved.authorities()), null, parseCredential(saved.credential())),
                trusted,
                command.console()::warn);
    }

    RequestHandler agent(CommandEnvironment command) throws IOException {
        FleetProjectBuilder builder = new FleetProjectBuilder(
                new LocalHostChecks(command, new AgentControl(command).settings()).tags(), command.console()::warn);
        return new RemoteFleet(client(command), builder);
    }
}
