package dev.reeve.cli;

import dev.reeve.api.FleetRecords;
import dev.reeve.api.request.AgentRequest;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.ServerAddress;
import dev.reeve.manifest.ServerNames;
import java.io.IOException;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The commands of {@code reeve agent} by which a machine becomes a fleet's node, and ceases to be. */
final class MembershipCommands {
    private static final String TOKEN = "REEVE_JOIN_TOKEN";

    private MembershipCommands() {}

    @Command(
            name = "join",
            description = {
                "Make this machine a node of a fleet. Its keys are made here, and stay here.",
                "On a node, with neither --token nor --authority, it only changes the servers."
            })
    static final class Join extends ReportingCommand {
        @Parameters(index = "0", paramLabel = "URL", description = "Commas part several servers.")
        String servers = "";

        @Option(
                names = "--token",
                order = 1,
                paramLabel = "TOKEN",
                description = "From `reeve node token`. Or set " + TOKEN + ".")
        @Nullable
        String token;

        @Option(
                names = "--authority",
                order = 2,
                paramLabel = "SHA256",
                description = "Instead: wait for `reeve node approve`, from the servers of this authority.")
        @Nullable
        String authority;

        @Option(names = "--name", order = 3, paramLabel = "NODE", description = "The host's name if unsaid.")
        @Nullable
        String name;

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            if (token != null && authority != null) {
                throw new InvalidValueException("Give --token or --authority, not both.");
            }
            AgentRequest.Join request = new AgentRequest.Join(
                    ServerAddress.parseAll(servers),
                    token != null || authority != null
                            ? token
                            : context.caller().environment().get(TOKEN),
                    authority,
                    name == null ? null : ServerNames.node(name));
            FleetRecords.JoinResult joined = context.agent().handle(request, new ProgressView(context));
            return report(
                    context,
                    joined,
                    joined.node() + (joined.isNew() ? ": joined" : ": connected") + ", through "
                            + Values.listAbbreviated(joined.servers()));
        }
    }

    @Command(
            name = "leave",
            description = "Remove the fleet's services and secrets from this machine. Volumes and logs stay.")
    static final class Leave extends ReportingCommand {
        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            Optional<String> node = context.agent().handle(new AgentRequest.Leave());
            return report(
                    context,
                    Map.of("left", node.isPresent()),
                    node.map(name -> name + ": left. In the fleet, run `reeve node revoke " + name + "`.")
                            .orElse("This machine is in no fleet."));
        }
    }
}
