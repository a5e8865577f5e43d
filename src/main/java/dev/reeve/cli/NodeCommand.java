package dev.reeve.cli;

import static java.util.stream.Collectors.joining;

import dev.reeve.api.FleetRecords;
import dev.reeve.api.TextStyle;
import dev.reeve.api.VolumeInfo;
import dev.reeve.api.request.NodeRequest;
import dev.reeve.api.request.VolumeRequest;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.ByteSize;
import dev.reeve.base.value.Durations;
import dev.reeve.base.value.Values;
import dev.reeve.cli.remote.FleetClient;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "node",
        description = "List a fleet's nodes, let machines join it, and take nodes out.",
        customSynopsis = "reeve node COMMAND",
        sortOptions = false,
        subcommands = {
            NodeCommand.Listing.class,
            NodeCommand.CreateToken.class,
            NodeCommand.Approve.class,
            NodeCommand.Update.class,
            NodeCommand.Drain.class,
            NodeCommand.Revoke.class,
            NodeCommand.Remove.class
        },
        footer = """

            Examples:
              reeve node token --label zone=north    For `reeve agent join` on one machine
              reeve node drain web1""")
final class NodeCommand {
    @Mixin
    CommonOptions common = new CommonOptions();

    private static Map<String, String> labels(List<String> given) {
        Map<String, String> labels = new TreeMap<>();
        for (String label : given) {
            String[] parts = label.split("=", 2);
            if (parts.length < 2) {
                throw new InvalidValueException(Values.quote(label) + " is not NAME=VALUE.");
            }
            labels.put(parts[0], parts[1]);
        }
        return labels;
    }

    abstract static class NodeSubcommand extends FleetCommand {
        @Parameters(index = "0", paramLabel = "NODE")
        String node = "";
    }

    @Command(name = "ls", aliases = "list", description = "List the nodes, and the machines that wait to join.")
    static final class Listing extends FleetCommand {
        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            return list(
                    context,
                    "nodes",
                    send(context, new NodeRequest.ListNodes()),
                    List.of("NODE", "STATE", "ADDRESS", "SUBNET", "INSTANCES", "MEMORY", "RUNTIMES", "DETAIL"),
                    node -> Arrays.<@Nullable Object>asList(
                            node.name(),
                            new TextTable.Cell(
                                    Values.name(node.state()) + (node.draining() ? ", draining" : ""),
                                    colour(node.state())),
                            node.address(),
                            node.subnet(),
                            node.instances(),
                            new ByteSize(node.allocatedBytes()).formatRounded() + " of "
                                    + new ByteSize(node.allocatableBytes()).formatRounded(),
                            some(node.runtimes()),
                            Stream.concat(
                                            Stream.ofNullable(node.reason()),
                                            node.labels().entrySet().stream().map(Object::toString))
                                    .collect(joining("; "))));
        }

        private static String colour(FleetRecords.NodeState state) {
            return switch (state) {
                case READY -> TextStyle.GREEN;
                case PENDING, DEGRADED -> TextStyle.YELLOW;
                case LOST -> TextStyle.RED;
                case REVOKED -> TextStyle.DIM;
            };
        }
    }

    @Command(name = "token", description = "Make a token with which one machine can join, once.")
    static final class CreateToken extends FleetCommand {
        @Option(
                names = "--node",
                order = 1,
                paramLabel = "NODE",
                description = "Only under this name, even in place of a node that has it.")
        @Nullable
        String node;

        @Option(names = "--label", order = 2, paramLabel = "NAME=VALUE", description = "Give the node this label.")
        List<String> labels = new ArrayList<>();

        @Option(names = "--ttl", order = 3, paramLabel = "DURATION", description = "How long it holds; 15m if unsaid.")
        String lifetime = "15m";

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            FleetRecords.IssuedToken minted =
                    send(context, new NodeRequest.MintToken(node, Durations.parsePositive(lifetime), labels(labels)));
            return report(context, minted, minted.token());
        }
    }

    @Command(name = "approve", description = "Let in a machine that has asked to join without a token.")
    static final class Approve extends NodeSubcommand {
        @Option(names = "--code", order = 1, paramLabel = "CODE", description = "Only the one that shows this code.")
        @Nullable
        String code;

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            String approved = send(context, new NodeRequest.ApproveNode(node, code));
            return report(
                    context,
                    Map.of("approved", node, "code", approved),
                    node + ": approved, with the code " + approved);
        }
    }

    @Command(name = "set", description = "Change a node's labels, or what the fleet leaves to its host.")
    static final class Update extends NodeSubcommand {
        @Option(
                names = "--label",
                order = 1,
                paramLabel = "NAME=VALUE",
                description = "Set a label; with no value, take it away.")
        List<String> labels = new ArrayList<>();

        @Option(names = "--reserve", order = 2, paramLabel = "SIZE", description = "Memory that is never allocated.")
        @Nullable
        String reserve;

        @Option(
                names = "--mtu",
                order = 3,
                paramLabel = "BYTES",
                description = "Of its overlay; 0 to have the node find it.")
        @Nullable
        String mtu;

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            if (labels.isEmpty() && reserve == null && mtu == null) {
                throw new InvalidValueException("Give --label, --reserve or --mtu.");
            }
            NodeRequest.SetNode set = new NodeRequest.SetNode(
                    node,
                    labels(labels),
                    null,
                    mtu == null ? null : Values.integer(mtu, 0, 65_535),
                    reserve == null ? null : ByteSize.parse(reserve, "0", "1024t"));
            return report(context, send(context, set), node + ": set");
        }
    }

    @Command(
            name = "drain",
            description = {
                "Move a node's instances elsewhere, and give it no new ones.",
                "Each stops when its new copy is ready. Exits 1 if some cannot leave."
            })
    static final class Drain extends NodeSubcommand {
        @Option(names = "--cancel", order = 1, description = "Let it take instances again. None is moved back.")
        boolean cancel;

        @Option(names = "--no-wait", order = 2, description = "Return once the change is stored.")
        boolean noWait;

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            FleetClient client = fleet.client(context);
            FleetRecords.NodeInfo info = client.handle(new NodeRequest.SetNode(node, Map.of(), !cancel, null, null));
            if (cancel || noWait) {
                return report(context, info, node + (cancel ? ": takes instances again" : ": is being drained"));
            }
            FleetRecords.DrainResult drained = client.handle(new NodeRequest.AwaitDrain(node));
            drained.staying().forEach(context.console()::error);
            report(context, drained, node + (drained.staying().isEmpty() ? ": drained" : ": not all could leave"));
            return drained.staying().isEmpty()
                    ? 0
                    : context.console()
                            .fail(ErrorCode.DRAIN_INCOMPLETE, "Some instances could not leave " + node + ".");
        }
    }

    @Command(name = "revoke", description = "Cut a node off for good, and move what has no volume there.")
    static final class Revoke extends NodeSubcommand {
        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            send(context, new NodeRequest.RevokeNode(node));
            return report(context, Map.of("revoked", node), node + ": revoked");
        }
    }

    @Command(
            name = "rm",
            aliases = "remove",
            description = "Forget a node that is revoked, or a machine that waits to join.")
    static final class Remove extends NodeSubcommand {
        @Option(
                names = "--forget-volumes",
                order = 1,
                description = "Give up its volumes, and list them. Their services start elsewhere, with empty ones.")
        boolean forgetVolumes;

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            List<String> forgotten = new ArrayList<>(volumesToForget(context));
            send(context, new NodeRequest.RemoveNode(node, forgetVolumes));
            // They stay if this only turned away a machine that waited to join under the node's name.
            forgotten.removeAll(volumesToForget(context));
            String listing = forgotten.stream()
                    .map(volume -> "volume " + volume + " on " + node + ": forgotten\n")
                    .collect(joining());
            return report(context, Map.of("removed", node, "forgotten", forgotten), listing + node + ": removed");
        }

        private List<String> volumesToForget(CommandEnvironment context) throws IOException, InterruptedException {
            if (!forgetVolumes) {
                return List.of();
            }
            return send(context, new VolumeRequest.ListVolumes()).stream()
                    .filter(volume -> node.equals(volume.node()))
                    .map(VolumeInfo::name)
                    .toList();
        }
    }
}
