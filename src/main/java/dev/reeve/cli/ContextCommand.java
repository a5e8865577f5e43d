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
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
        name = "context",
        description = "Save fleets under names, and choose where commands go.",
        customSynopsis = "reeve context COMMAND",
        sortOptions = false,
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
              reeve context use local                                   This machine's agent again""")
final class ContextCommand {
    @Mixin
    CommonOptions common = new CommonOptions();

    private record Listed(String name, List<String> servers, boolean current) {}

    abstract static class ContextSubcommand extends ReportingCommand {
        @Override
        final Needs needs() {
            return Needs.OWN_PROCESS;
        }
    }

    @Command(
            name = "add",
            description =
                    "Try a credential, from REEVE_CREDENTIAL or else standard input, and save it with its servers.")
    static final class Add extends ContextSubcommand {
        @Parameters(index = "0", paramLabel = "NAME")
        String name = "";

        @Parameters(index = "1", paramLabel = "URL", description = "Commas part several servers.")
        String servers = "";

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            if (name.equals(FleetContexts.LOCAL) || !ServerNames.isSpec(name)) {
                throw new InvalidValueException(
                        "A context's name is up to 63 small letters, digits, '_' and '-', and not 'local'.");
            }
            List<ServerAddress> addresses = ServerAddress.parseAll(servers);
            String given = context.caller().environment().getOrDefault(FleetOptions.CREDENTIAL, "");
            BearerToken token = FleetOptions.parseCredential(
                    given.isEmpty()
                            ? new String(
                                    SecretPrompt.read(context.withOwnKeyboard(), "the credential")
                                            .reveal(),
                                    UTF_8)
                            : given);
            List<String> authorities = new ArrayList<>();
            new FleetClient(
                            addresses,
                            new ServerDialer(new PinnedTrustManager(token.authority()), null, token),
                            authorities::addAll,
                            context.console()::warn)
                    .handle(new StatusRequest.ListProjects());
            FleetContexts.Saved saved = new FleetContexts.Saved(
                    addresses.stream().map(ServerAddress::toString).toList(), token.reveal(), authorities);
            FleetContexts.change(context.home(), all -> all.with(name, saved));
            return report(
                    context,
                    Map.of("context", name),
                    name + ": saved; `reeve context use " + name + "` sends commands there");
        }
    }

    @Command(name = "use", description = "Send commands to a saved fleet from now on, or to 'local'.")
    static final class Use extends ContextSubcommand {
        @Parameters(index = "0", paramLabel = "NAME")
        String name = "";

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            FleetContexts.change(context.home(), all -> all.using(name));
            return report(
                    context,
                    Map.of("context", name),
                    "Commands go to " + (name.equals(FleetContexts.LOCAL) ? "this machine's agent." : name + "."));
        }
    }

    @Command(name = "ls", aliases = "list", description = "List the contexts.")
    static final class Listing extends ContextSubcommand {
        @Override
        int run(CommandEnvironment context) throws IOException {
            FleetContexts all = FleetContexts.read(context.home());
            List<Listed> listed =
                    new ArrayList<>(List.of(new Listed(FleetContexts.LOCAL, List.of(), all.current() == null)));
            all.contexts()
                    .forEach(
                            (name, saved) -> listed.add(new Listed(name, saved.servers(), name.equals(all.current()))));
            return list(
                    context,
                    "contexts",
                    listed,
                    List.of("CONTEXT", "SERVERS"),
                    each -> List.of(each.name() + (each.current() ? " (in use)" : ""), some(each.servers())));
        }
    }

    @Command(name = "rm", aliases = "remove", description = "Forget a context. Its credential is not revoked.")
    static final class Remove extends ContextSubcommand {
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
