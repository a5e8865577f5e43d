package dev.reeve.cli;

import dev.reeve.api.request.NetworkRequest;
import dev.reeve.manifest.spec.Mount;
import dev.reeve.manifest.spec.NetworkSpec;
import dev.reeve.manifest.spec.Subnet;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "network",
        description = "List containers' networks, or make one that several projects can join.",
        customSynopsis = "reeve network COMMAND",
        sortOptions = false,
        subcommands = {NetworkCommand.Listing.class, NetworkCommand.Create.class, NetworkCommand.Remove.class},
        footer = """

            Examples:
              reeve network create proxy
              reeve network create lan --subnet 192.168.1.0/24 --ip-range 192.168.1.192/27 --parent eth0""")
final class NetworkCommand {
    @Mixin
    CommonOptions common = new CommonOptions();

    @Command(name = "ls", aliases = "list", description = "List the networks, and their members.")
    static final class Listing extends ReportingCommand {
        @Override
        Needs needs() {
            return Needs.RUNNING_AGENT;
        }

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            return list(
                    context,
                    "networks",
                    context.agent().handle(new NetworkRequest.ListNetworks()),
                    List.of("NETWORK", "DRIVER", "SUBNET", "MEMBERS"),
                    network -> List.of(
                            network.name(),
                            network.driver() + (network.internal() ? ", internal" : ""),
                            network.subnet(),
                            some(network.members())));
        }
    }

    @Command(
            name = "create",
            description = "Make a network for manifests to declare as external. It stays without members.")
    static final class Create extends ReportingCommand {
        @Parameters(index = "0", paramLabel = "NETWORK")
        String name = "";

        @Option(names = "--subnet", order = 1, paramLabel = "CIDR", description = "Chosen if unsaid.")
        @Nullable
        String subnet;

        @Option(names = "--ip-range", order = 2, paramLabel = "CIDR", description = "Where addresses are chosen from.")
        @Nullable
        String range;

        @Option(names = "--gateway", order = 3, paramLabel = "ADDRESS", description = "The subnet's first if unsaid.")
        @Nullable
        String gateway;

        @Option(
                names = "--parent",
                order = 4,
                paramLabel = "INTERFACE",
                description = "Make it a macvlan network on this.")
        @Nullable
        String parent;

        @Option(names = "--internal", order = 5, description = "Give it no way out.")
        boolean internal;

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            context.agent()
                    .handle(new NetworkRequest.CreateNetwork(new NetworkSpec(
                            Mount.Named.check(name),
                            false,
                            internal,
                            parent,
                            subnet == null ? null : Subnet.parse(subnet),
                            range == null ? null : Subnet.parse(range),
                            gateway == null ? null : Subnet.address(Subnet.number(gateway)),
                            List.of(),
                            0)));
            return report(context, Map.of("created", name), name + ": created");
        }
    }

    @Command(name = "rm", aliases = "remove", description = "Remove a network that has no members.")
    static final class Remove extends ReportingCommand {
        @Parameters(index = "0", paramLabel = "NETWORK")
        String name = "";

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            context.agent().handle(new NetworkRequest.RemoveNetwork(name));
            return report(context, Map.of("removed", name), name + ": removed");
        }
    }
}
