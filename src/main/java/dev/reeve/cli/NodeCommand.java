package dev.reeve.cli;

import static java.util.stream.Collectors.joining;

import dev.reeve.api.FleetRecords;
import dev.reeve.api.FleetRecords.NodeInfo;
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
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "node",
        description = "List, add, drain or remove a fleet's nodes.",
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
final class NodeCommand extends ParentCommand {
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

    @Command(name = "ls", aliases = "list", description = "List the nodes, and the machines waiting to join.")
    static final class Listing extends FleetCommand {
        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            TextTable<NodeInfo> table = new TextTable<>(callFleet(context, new NodeRequest.ListNodes()))
                    .column("NODE", NodeInfo::name)
                    .column("STATE", Listing::state)
                    .column("ADDRESS", NodeInfo::address)
                    .column("SUBNET", NodeInfo::subnet)
                    .column("INSTANCES", NodeInfo::instances)
                    .column(
                            "MEMORY",
                            node -> formatSize(node.allocatedBytes()) + " of " + formatSize(node.allocatableBytes()))
                    .column("RUNTIMES", node -> formatNames(node.runtimes()))
                    .column("DETAIL", Listing::detail);
            return list(context, "nodes", table);
        }

        private static String detail(NodeInfo node) {
            Stream<String> labels = node.labels().entrySet().stream().map(Object::toString);
            return Stream.concat(Stream.ofNullable(node.reason()), labels).collect(joining("; "));
        }

        private static TextTable.Cell state(NodeInfo node) {
            String colour = switch (node.state()) {
                case READY -> TextStyle.GREEN;
                case PENDING, DEGRADED -> TextStyle.YELLOW;
                case LOST -> TextStyle.RED;
                case REVOKED -> TextStyle.DIM;
            };
            return new TextTable.Cell(Values.name(node.state()) + (node.draining() ? ", draining" : ""), colour);
        }
    }

    @Command(name = "token", description = "Create a single-use token that lets one machine join.")
    static final class CreateToken extends FleetCommand {
        @Option(
                names = "--node",
                paramLabel = "NODE",
                description = "Allow only this name. Replaces any node that has it.")
        @Nullable
        String node;

        @Option(names = "--label", paramLabel = "NAME=VALUE", description = "Give the node this label.")
        List<String> labels = new ArrayList<>();

        @Option(names = "--ttl", paramLabel = "DURATION", description = "How long it is valid. Default: 15m.")
        String lifetime = "15m";

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            FleetRecords.IssuedToken issued = callFleet(
                    context,
                    new NodeRequest.MintToken(
                            node, Values.parseNamed("--ttl", lifetime, Durations::parsePositive), labels(labels)));
            return report(context, issued, issued.token());
        }
    }

    @Command(name = "approve", description = "Approve a machine that has asked to join without a token.")
    static final class Approve extends NodeSubcommand {
        @Option(names = "--code", paramLabel = "CODE", description = "Approve only the machine that shows this code.")
        @Nullable
        String code;

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            String approved = callFleet(context, new NodeRequest.ApproveNode(node, code));
            String text = node + ": approved, with the code " + approved;
            return report(context, Map.of("approved", node, "code", approved), text);
        }
    }

    @Command(name = "set", description = "Change a node's labels, reserved memory or MTU.")
    static final class Update extends NodeSubcommand {
        @Option(names = "--label", paramLabel = "NAME=VALUE", description = "Set a label. NAME= removes it.")
        List<String> labels = new ArrayList<>();

        @Option(names = "--reserve", paramLabel = "SIZE", description = "Memory that the fleet leaves to the host.")
        @Nullable
        String reserve;

        @Option(names = "--mtu", paramLabel = "BYTES", description = "The overlay network's MTU, or 0 to detect it.")
        @Nullable
        String mtu;

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            Values.rejectIf(labels.isEmpty() && reserve == null && mtu == null, "Give --label, --reserve or --mtu.");
            NodeRequest.SetNode set = new NodeRequest.SetNode(
                    node,
                    labels(labels),
                    null,
                    mtu == null ? null : Values.parseNamed("--mtu", mtu, text -> Values.integer(text, 0, 65_535)),
                    reserve == null
                            ? null
                            : Values.parseNamed("--reserve", reserve, text -> ByteSize.parse(text, "0", "1024t")));
            return report(context, callFleet(context, set), node + ": set");
        }
    }

    @Command(
            name = "drain",
            description = {
                "Move a node's instances to other nodes, and place no new ones on it.",
                "Each instance stops when its replacement is ready. Exits 1 if some cannot be moved."
            })
    static final class Drain extends NodeSubcommand {
        @Option(names = "--cancel", description = "Allow instances on the node again. None are moved back.")
        boolean cancel;

        @Option(names = "--no-wait", description = "Do not wait for the change to finish.")
        boolean noWait;

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            FleetClient client = fleet.client(context);
            NodeInfo info = client.handle(new NodeRequest.SetNode(node, Map.of(), !cancel, null, null));
            if (cancel || noWait) {
                return report(context, info, node + (cancel ? ": takes instances again" : ": is being drained"));
            }
            FleetRecords.DrainResult drained = client.handle(new NodeRequest.AwaitDrain(node));
            drained.staying().forEach(context.console()::error);
            boolean complete = drained.staying().isEmpty();
            report(context, drained, node + (complete ? ": drained" : ": some instances could not be moved"));
            String message = "Some instances could not leave " + node + ".";
            return complete ? 0 : context.console().fail(ErrorCode.DRAIN_INCOMPLETE, message);
        }
    }

    @Command(
            name = "revoke",
            description = "Lock a node out permanently, and move the instances that have no volume on it.")
    static final class Revoke extends NodeSubcommand {
        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            callFleet(context, new NodeRequest.RevokeNode(node));
            return report(context, Map.of("revoked", node), node + ": revoked");
        }
    }

    @Command(name = "rm", aliases = "remove", description = "Remove a revoked node, or a machine waiting to join.")
    static final class Remove extends NodeSubcommand {
        @Option(
                names = "--forget-volumes",
                description = "Abandon and list its volumes. Their services start elsewhere with empty volumes.")
        boolean forgetVolumes;

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            List<String> forgotten = new ArrayList<>(volumesToForget(context));
            callFleet(context, new NodeRequest.RemoveNode(node, forgetVolumes));
            // The volumes remain if this only rejected a machine that was waiting to join under the node's name.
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
            return callFleet(context, new VolumeRequest.ListVolumes()).stream()
                    .filter(volume -> node.equals(volume.node()))
                    .map(VolumeInfo::name)
                    .toList();
        }
    }
}
