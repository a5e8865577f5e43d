package dev.reeve.cli;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.api.request.RequestHandler;
import dev.reeve.api.wire.ServerDialer;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.tls.BearerToken;
import dev.reeve.base.tls.PinnedTrustManager;
import dev.reeve.base.value.Values;
import dev.reeve.cli.remote.FleetClient;
import dev.reeve.cli.remote.FleetContexts;
import dev.reeve.cli.remote.FleetProjectBuilder;
import dev.reeve.cli.remote.RemoteFleet;
import dev.reeve.host.daemon.ReeveHome;
import dev.reeve.manifest.ServerAddress;
import dev.reeve.server.http.ServerControl;
import dev.reeve.server.trust.ServerKeyStore;
import java.io.IOException;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that send a command to a fleet. */
class FleetOptions {
    static final String CREDENTIAL = "REEVE_CREDENTIAL";

    private static final String CONTEXT = "REEVE_CONTEXT";

    @Option(
            names = "--server",
            order = 95,
            paramLabel = "URL",
            description = "Use this fleet. Separate several servers with commas.")
    @Nullable
    String server;

    @Option(names = "--context", order = 96, paramLabel = "NAME", description = "Use this saved fleet, or 'local'.")
    @Nullable
    String context;

    /** For commands that may create a volume. */
    static final class WithNode extends FleetOptions {
        @Option(names = "--node", order = 97, paramLabel = "NODE", description = "The fleet node for a new volume.")
        @Nullable
        String node;

        @Override
        boolean namesFleet(CommandEnvironment command) throws IOException {
            boolean named = super.namesFleet(command);
            Values.rejectIf(!named && node != null, "--node is for a fleet. Add --server or --context.");
            return named;
        }
    }

    /** A quick check for a command line without fleet options. It reads no file. */
    static boolean mayBeFleet(CommandEnvironment context) {
        return context.variables().containsKey(CONTEXT) || FleetContexts.exist(context.home());
    }

    boolean namesFleet(CommandEnvironment command) throws IOException {
        return server != null || contextName(command).isPresent();
    }

    private Optional<String> contextName(CommandEnvironment command) throws IOException {
        Values.rejectIf(server != null && context != null, "Give --server or --context, not both.");
        String name = contextInUse(command, context);
        return server != null || name.equals(FleetContexts.LOCAL) ? Optional.empty() : Optional.of(name);
    }

    /** The option overrides the variable, which overrides the choice of {@code context use}. */
    static String contextInUse(CommandEnvironment command, @Nullable String option) throws IOException {
        String given = requireNonNullElse(option, command.variables().getOrDefault(CONTEXT, ""));
        return given.isEmpty()
                ? requireNonNullElse(FleetContexts.read(command.home()).current(), FleetContexts.LOCAL)
                : given;
    }

    /** If no fleet is named, connects to the servers that run on this host. */
    FleetClient client(CommandEnvironment command) throws IOException {
        ReeveHome home = command.home();
        FleetContexts contexts = FleetContexts.read(home);
        Optional<String> name = contextName(command);
        if (name.isPresent()) {
            FleetContexts.Saved saved = contexts.require(name.get());
            return savedClient(command, name.get(), saved, ServerAddress.parseAll(String.join(",", saved.servers())));
        }
        List<ServerAddress> servers = server != null ? ServerAddress.parseAll(server) : ServerControl.running(home);
        String credential = command.variables().getOrDefault(CREDENTIAL, "");
        if (server != null && !credential.isEmpty()) {
            BearerToken token = parseCredential(credential);
            ServerDialer dialer = new ServerDialer(new PinnedTrustManager(token.authority()), null, token);
            return new FleetClient(servers, dialer, _ -> {}, command.console()::warn);
        }
        List<String> addresses = servers.stream().map(ServerAddress::toString).toList();
        for (Map.Entry<String, FleetContexts.Saved> saved : contexts.contexts().entrySet()) {
            if (server != null
                    && !Collections.disjoint(addresses, saved.getValue().servers())) {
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
        ServerDialer dialer = new ServerDialer(new PinnedTrustManager(own.fingerprint()), own.clientIdentity(), null);
        return new FleetClient(servers, dialer, _ -> {}, command.console()::warn);
    }

    static BearerToken parseCredential(String text) {
        return BearerToken.read(text)
                .orElseThrow(() ->
                        new InvalidValueException("That is not a complete credential from `reeve credential create`."));
    }

    /** The client saves a new authority when a server that the old one certified announces it. */
    private static FleetClient savedClient(
            CommandEnvironment command, String name, FleetContexts.Saved saved, List<ServerAddress> servers)
            throws IOException {
        Consumer<List<String>> trusted = authorities -> {
            try {
                if (!authorities.equals(saved.authorities())) {
                    FleetContexts.Saved updated =
                            new FleetContexts.Saved(saved.servers(), saved.credential(), authorities);
                    FleetContexts.change(command.home(), all -> all.with(name, updated));
                }
            } catch (IOException | InterruptedException failure) {
                command.console().warn("The fleet's new authority cannot be saved: " + failure.getMessage());
            }
        };
        ServerDialer dialer = new ServerDialer(
                new PinnedTrustManager(saved.authorities()), null, parseCredential(saved.credential()));
        return new FleetClient(servers, dialer, trusted, command.console()::warn);
    }

    RequestHandler agent(CommandEnvironment command) throws IOException {
        FleetProjectBuilder builder = new FleetProjectBuilder(
                new LocalHostChecks(command, new AgentControl(command).settings()).tags(), command.console()::warn);
        return new RemoteFleet(client(command), builder);
    }
}
