package dev.reeve.host.tool;

import dev.reeve.base.concurrent.Threads;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.FileTrees;
import dev.reeve.base.linux.ProcessId;
import dev.reeve.host.daemon.ReeveHome;
import dev.reeve.host.shim.HostCapabilities;
import dev.reeve.host.shim.ShimRequest;
import dev.reeve.host.shim.ShimRequest.Namespace;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Runs shim requests and host tools as root. For a rootless agent, each one gets a new user namespace. All of these
 * namespaces map the same IDs, so they agree on who owns a file.
 */
public record UserNamespace(HostCapabilities capabilities, ToolFinder tools) {

    public static boolean isRootless() {
        return CurrentProcess.uid() != 0;
    }

    public ReeveHome home() {
        return capabilities.home();
    }

    /** Returns true if files and processes can belong to users other than root. */
    public boolean hasManyUsers() {
        return !isRootless() || subordinates().isPresent();
    }

    /** Returns the highest GID that can end a range from 0. The kernel compares the two ends by their IDs on the host. */
    public long lastGroup() {
        return isRootless() ? subordinates().map(SubordinateIds::lastGroup).orElse(0L) : Integer.MAX_VALUE;
    }

    /** Identifies the ID mapping. An image that was unpacked under another mapping has different file owners. */
    public String mapping() {
        return isRootless() ? subordinates().map(SubordinateIds::key).orElse("alone") : "";
    }

    private Optional<SubordinateIds> subordinates() {
        return SubordinateIds.ofSelf()
                .filter(_ -> tools.find("newuidmap").isPresent()
                        && tools.find("newgidmap").isPresent());
    }

    public ShimRequest asRoot(ShimRequest request) throws IOException {
        if (!isRootless()) {
            return request;
        }
        SubordinateIds ranges = subordinates().orElse(null);
        if (ranges != null) {
            List<String> users = tools.command("newuidmap", ranges.users().mapping(CurrentProcess.uid()));
            List<String> groups = tools.command("newgidmap", ranges.groups().mapping(CurrentProcess.gid()));
            request.withSetupCommand(ShimRequest.SetupStage.MAPPING, users)
                    .withSetupCommand(ShimRequest.SetupStage.MAPPING, groups);
        }
        return request.asNewRoot();
    }

    /** Runs a request as root in the network namespace of another of the agent's processes. */
    public static ShimRequest inNetworkOf(ProcessId other, ShimRequest request) {
        return request.entering(
                other, isRootless() ? Set.of(Namespace.USER, Namespace.NETWORK) : Set.of(Namespace.NETWORK));
    }

    /** Prepares a host tool that runs as the agent's user. */
    public HostTool asAgentUser(String tool, String... arguments) throws IOException {
        return tool(tools.command(tool, arguments), new ShimRequest());
    }

    /** Prepares a host tool that can access the files of every mapped user. */
    public HostTool asRoot(String tool, String... arguments) throws IOException {
        return tool(tools.command(tool, arguments), asRoot(new ShimRequest()));
    }

    public HostTool tool(List<String> command, ShimRequest request) {
        return tool(command, request, Path.of("/"));
    }

    public HostTool tool(List<String> command, ShimRequest request, Path directory) {
        request.withEnvironment(Map.of("PATH", tools.pathForTools(), "LC_ALL", "C.UTF-8"));
        return new HostTool(capabilities, command.getFirst(), request.running(command, directory.toString()));
    }

    /** Removes a tree that a container may have modified, without crossing mounts or following links. */
    public void remove(Path tree) throws IOException, InterruptedException {
        try {
            Threads.onPlatform("remove", () -> {
                FileTrees.remove(tree);
                return true;
            });
        } catch (IOException deniedOrTooDeep) {
            FileTrees.refuseMounts(tree);
            asRoot("rm", "-rf", "--one-file-system", "--", tree.toString()).run();
        }
    }
}
