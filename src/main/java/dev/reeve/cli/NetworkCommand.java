package dev.reeve.cli;

import dev.reeve.api.NetworkInfo;
import dev.reeve.api.request.NetworkRequest;
import dev.reeve.manifest.spec.Mount;
import dev.reeve.manifest.spec.NetworkSpec;
import dev.reeve.manifest.spec.Subnet;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "network",
        description = "List container networks, or manage networks that projects share.",
        subcommands = {NetworkCommand.Listing.class, NetworkCommand.Create.class, NetworkCommand.Remove.class},
        footer = """

            Examples:
              reeve network create proxy
              reeve network create lan --subnet 192.168.1.0/24 --ip-range 192.168.1.192/27 --parent eth0""")
final class NetworkCommand extends ParentCommand {
    @Command(name = "ls", aliases = "list", description = "List the networks, and their members.")
    @Requires(Requirement.RUNNING_AGENT)
    static final class Listing extends ReportingCommand {
        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            TextTable<NetworkInfo> table = new TextTable<>(context.send(new NetworkRequest.ListNetworks()))
                    .column("NETWORK", NetworkInfo::name)
                    .column("DRIVER", network -> network.driver() + (network.internal() ? ", internal" : ""))
                    .column("SUBNET", NetworkInfo::subnet)
                    .column("MEMBERS", network -> formatNames(network.members()));
            return list(context, "networks", table);
        }
    }

    @Command(
            name = "create",
            description =
                    "Create a network that manifests can declare as external. It is kept even when it has no members.")
    @Requires(Requirement.CURRENT_AGENT)
    static final class Create extends ReportingCommand {
        @Parameters(index = "0", paramLabel = "NETWORK")
        String name = "";

        @Option(names = "--subnet", paramLabel = "CIDR", description = "The subnet. Default: a free one.")
        @Nullable
        String subnet;

        @Option(names = "--ip-range", paramLabel = "CIDR", description = "The range to allocate addresses from.")
        @Nullable
        String range;

        @Option(names = "--gateway", paramLabel = "ADDRESS", description = "Default: the subnet's first address.")
        @Nullable
        String gateway;

        @Option(names = "--parent", paramLabel = "INTERFACE", description = "Use macvlan on this interface.")
        @Nullable
        String parent;

        @Option(names = "--internal", description = "Block access to the outside.")
        boolean internal;

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            NetworkSpec spec = new NetworkSpec(
                    Mount.Named.check(name),
                    false,
                    internal,
                    parent,
                    subnet == null ? null : Subnet.parse(subnet),
                    range == null ? null : Subnet.parse(range),
                    gateway == null ? null : Subnet.address(Subnet.number(gateway)),
                    List.of(),
                    0);
            boolean created = context.send(new NetworkRequest.CreateNetwork(spec));
            return report(context, Map.of("created", name), name + (created ? ": created" : ": already exists"));
        }
    }

    @Command(name = "rm", aliases = "remove", description = "Remove a network that has no members.")
    @Requires(Requirement.CURRENT_AGENT)
    static final class Remove extends ReportingCommand {
        @Parameters(index = "0", paramLabel = "NETWORK")
        String name = "";

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            context.send(new NetworkRequest.RemoveNetwork(name));
            return report(context, Map.of("removed", name), name + ": removed");
        }
    }
}
