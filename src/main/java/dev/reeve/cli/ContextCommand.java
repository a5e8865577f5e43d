package dev.reeve.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.api.request.StatusRequest;
import dev.reeve.api.wire.ServerDialer;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.tls.BearerToken;
import dev.reeve.base.tls.PinnedTrustManager;
import dev.reeve.cli.remote.FleetClient;
import dev.reeve.cli.remote.FleetContexts;
import dev.reeve.manifest.ServerAddress;
import dev.reeve.manifest.ServerNames;
import dev.reeve.manifest.spec.SecretValue;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
        name = "context",
        description = "Save fleets under names, and choose where commands go.",
        subcommands = {
            ContextCommand.Add.class,
            ContextCommand.Use.class,
            ContextCommand.Listing.class,
            ContextCommand.Remove.class
        },
        footer = """

            Examples:
              reeve context add prod one.example.com,two.example.com    Asks for the credential
              reeve context use prod
              reeve context use local                                   Back to this machine's agent""")
final class ContextCommand extends ParentCommand {
    private record Listed(String name, List<String> servers, boolean current) {}

    @Command(name = "add", description = "Test and save a fleet's credential, read from REEVE_CREDENTIAL or stdin.")
    static final class Add extends ReportingCommand {
        @Parameters(index = "0", paramLabel = "NAME")
        String name = "";

        @Parameters(index = "1", paramLabel = "URL", description = "Separate several servers with commas.")
        String servers = "";

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            if (name.equals(FleetContexts.LOCAL) || !ServerNames.isSpec(name)) {
                throw new InvalidValueException(
                        "A context's name has up to 63 lowercase letters, digits, '_' and '-', and cannot be 'local'.");
            }
            List<ServerAddress> addresses = ServerAddress.parseAll(servers);
            String given = context.variables().getOrDefault(FleetOptions.CREDENTIAL, "");
            if (given.isEmpty()) {
                SecretValue typed = SecretPrompt.read(context.withOwnKeyboard(), "the credential");
                given = new String(typed.reveal(), UTF_8);
            }
            BearerToken token = FleetOptions.parseCredential(given);
            List<String> authorities = new ArrayList<>();
            ServerDialer dialer = new ServerDialer(new PinnedTrustManager(token.authority()), null, token);
            new FleetClient(addresses, dialer, authorities::addAll, context.console()::warn)
                    .handle(new StatusRequest.ListProjects());
            FleetContexts.Saved saved = new FleetContexts.Saved(
                    addresses.stream().map(ServerAddress::toString).toList(), token.reveal(), authorities);
            FleetContexts.change(context.home(), all -> all.with(name, saved));
            String hint = "`reeve context use " + name + "` sends commands there";
            return report(context, Map.of("context", name), name + ": saved; " + hint);
        }
    }

    @Command(name = "use", description = "Send commands to a saved fleet from now on, or to 'local'.")
    static final class Use extends ReportingCommand {
        @Parameters(index = "0", paramLabel = "NAME")
        String name = "";

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            FleetContexts.change(context.home(), all -> all.using(name));
            String target = name.equals(FleetContexts.LOCAL) ? "this machine's agent" : name;
            String unless =
                    FleetOptions.contextInUse(context, null).equals(name) ? "" : " once you unset REEVE_CONTEXT";
            return report(context, Map.of("context", name), "Commands go to " + target + unless + ".");
        }
    }

    @Command(name = "ls", aliases = "list", description = "List the contexts.")
    static final class Listing extends ReportingCommand {
        @Override
        int run(CommandEnvironment context) throws IOException {
            FleetContexts all = FleetContexts.read(context.home());
            String current = FleetOptions.contextInUse(context, null);
            List<Listed> listed = new ArrayList<>();
            listed.add(new Listed(FleetContexts.LOCAL, List.of(), current.equals(FleetContexts.LOCAL)));
            all.contexts()
                    .forEach((name, saved) -> listed.add(new Listed(name, saved.servers(), name.equals(current))));
            if (listed.stream().noneMatch(Listed::current)) {
                context.console().warn("REEVE_CONTEXT is '" + current + "', which is not a saved context.");
            }
            TextTable<Listed> table = new TextTable<>(listed)
                    .column("CONTEXT", each -> each.name() + (each.current() ? " (in use)" : ""))
                    .column("SERVERS", each -> formatNames(each.servers()));
            return list(context, "contexts", table);
        }
    }

    @Command(name = "rm", aliases = "remove", description = "Forget a context. Its credential is not revoked.")
    static final class Remove extends ReportingCommand {
        @Parameters(index = "0", paramLabel = "NAME")
        String name = "";

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            FleetContexts.read(context.home()).require(name);
            FleetContexts.change(context.home(), all -> all.with(name, null));
            return report(context, Map.of("removed", name), name + ": removed");
        }
    }
}
