package dev.reeve.cli;

import dev.reeve.api.FleetRecords.JoinResult;
import dev.reeve.api.request.AgentRequest;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.ServerAddress;
import dev.reeve.manifest.ServerNames;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The commands of {@code reeve agent} that join and leave a fleet. */
final class MembershipCommands {
    private static final String TOKEN = "REEVE_JOIN_TOKEN";

    private MembershipCommands() {}

    @Command(
            name = "join",
            description = {
                "Make this machine a node of a fleet. Its keys are generated here and never leave it.",
                "On an existing node, without --token or --authority, only changes its list of servers."
            })
    @Requires(Requirement.CURRENT_AGENT)
    static final class Join extends ReportingCommand {
        @Parameters(index = "0", paramLabel = "URL", description = "Separate several servers with commas.")
        String servers = "";

        @Option(
                names = "--token",
                paramLabel = "TOKEN",
                description = "A token from `reeve node token`. Default: $" + TOKEN + ".")
        @Nullable
        String token;

        @Option(
                names = "--authority",
                paramLabel = "SHA256",
                description = "Join without a token: trust this authority, and wait for `reeve node approve`.")
        @Nullable
        String authority;

        @Option(names = "--name", paramLabel = "NODE", description = "The node's name. Default: the host name.")
        @Nullable
        String name;

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            Values.rejectIf(token != null && authority != null, "Give --token or --authority, not both.");
            String joinToken =
                    token == null && authority == null ? context.variables().get(TOKEN) : token;
            List<ServerAddress> addresses = ServerAddress.parseAll(servers);
            String node = name == null ? null : ServerNames.node(name);
            JoinResult joined = context.sendWithProgress(new AgentRequest.Join(addresses, joinToken, authority, node));
            String state = joined.node() + (joined.isNew() ? ": joined" : ": connected");
            return report(context, joined, state + ", through " + Values.listAbbreviated(joined.servers()));
        }
    }

    @Command(
            name = "leave",
            description = "Remove the fleet's services and secrets from this machine. Keeps volumes and logs.")
    @Requires(Requirement.CURRENT_AGENT)
    static final class Leave extends ReportingCommand {
        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            Optional<String> node = context.send(new AgentRequest.Leave());
            String text = node.map(name -> name + ": left. In the fleet, run `reeve node revoke " + name + "`.")
                    .orElse("This machine is not in a fleet.");
            return report(context, Map.of("left", node.isPresent()), text);
        }
    }
}
