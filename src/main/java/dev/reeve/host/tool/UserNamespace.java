package dev.reeve.host.tool;

import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.FileTrees;
import dev.reeve.base.linux.ProcessId;
import dev.reeve.base.linux.Threads;
import dev.reeve.host.shim.HostCapabilities;
import dev.reeve.host.shim.MountPlan;
import dev.reeve.host.shim.ShimRequest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Makes requests and host tools run as root. For a plain user each gets a user namespace, and since all of those map the
 * same ids, they see each other's files alike.
 */
public record UserNamespace(HostCapabilities facilities, ToolFinder tools) {
    private static final Path UNIFIED_BESIDE_V1 = Path.of("/sys/fs/cgroup/unified");

    public static boolean isRootless() {
        return CurrentProcess.uid() != 0;
    }

    /** Whether files and processes can have other owners than root. */
    public boolean hasManyUsers() {
        return !isRootless() || subordinates().isPresent();
    }

    /** The last of the groups from 0 on that the kernel takes for one range, which it compares by the host's ids. */
    public long lastGroup() {
        return !isRootless()
                ? Integer.MAX_VALUE
                : subordinates()
                        .map(SubordinateIds::groups)
                        .filter(range -> range.first() > CurrentProcess.gid())
                        .map(SubordinateIds.Range::count)
                        .orElse(0L);
    }

    /** Differs whenever the owners of the same image's files would. */
    public String mapping() {
        return !isRootless()
                ? ""
                : subordinates()
                        .map(found ->
                                found.users().first() + ":" + found.groups().first())
                        .orElse("alone");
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
        Optional<SubordinateIds> ranges = subordinates();
        if (ranges.isPresent()) {
            request.after(
                            ShimRequest.Errand.MAPPING,
                            tools.command("newuidmap", ranges.get().users().mapping(CurrentProcess.uid())))
                    .after(
                            ShimRequest.Errand.MAPPING,
                            tools.command("newgidmap", ranges.get().groups().mapping(CurrentProcess.gid())));
        }
        return request.asNewRoot();
    }

    /** In the network of another process of the realm, and as root there. */
    public static ShimRequest inNetworkOf(ProcessId other, ShimRequest request) {
        return request.entering(
                other,
                isRootless()
                        ? Set.of(ShimRequest.Namespace.USER, ShimRequest.Namespace.NETWORK)
                        : Set.of(ShimRequest.Namespace.NETWORK));
    }

    /** crun refuses to work where it sees cgroup v2 beside v1, even when told to leave cgroups alone. */
    public static ShimRequest fitForCrun(ShimRequest request) {
        if (!Files.exists(UNIFIED_BESIDE_V1.resolve("cgroup.procs"))) {
            return request;
        }
        // A mount from outside a user namespace cannot be taken away in it, only covered.
        return request.mounting(new MountPlan.Step(MountPlan.Kind.SCRATCH, "size=4k", UNIFIED_BESIDE_V1, false));
    }

    /** A host tool, as the agent's own user. */
    public HostTool plainly(String tool, String... arguments) throws IOException {
        return chore(tools.command(tool, arguments), new ShimRequest());
    }

    /** A host tool that works on files of any owner. */
    public HostTool asRoot(String tool, String... arguments) throws IOException {
        return chore(tools.command(tool, arguments), asRoot(new ShimRequest()));
    }

    public HostTool chore(List<String> command, ShimRequest place) {
        return chore(command, place, Path.of("/"));
    }

    public HostTool chore(List<String> command, ShimRequest place, Path directory) {
        return new HostTool(
                facilities,
                command,
                place.running(command, directory.toString())
                        .with(Map.of("PATH", tools.pathForTools(), "LC_ALL", "C.UTF-8")));
    }

    /** Removes a tree that a container may have shaped. It crosses no mount and follows no link. */
    public void remove(Path tree) throws IOException, InterruptedException {
        try {
            Threads.onPlatform("remove", () -> {
                FileTrees.remove(tree);
                return true;
            });
        } catch (IOException closedOrTooDeep) {
            FileTrees.refuseMounts(tree);
            asRoot("rm", "-rf", "--one-file-system", "--", tree.toString()).run();
        }
    }
}
