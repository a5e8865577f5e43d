package dev.reeve.base.cgroup;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Finds where an agent can create cgroups: one named directory below a process's cgroup, in each hierarchy. */
public final class CgroupTree {
    private final Map<String, Path> parents = new HashMap<>();
    private final String name;
    private final Optional<Path> tracking;

    /** Uses the cgroups that process {@code pid} is in now as the parents. */
    public CgroupTree(long pid, String name) throws IOException {
        this.name = name;
        CgroupMounts mounts = new CgroupMounts(pid);
        for (String controller : CgroupMounts.HIERARCHIES) {
            mounts.directory(controller)
                    .filter(directory -> Files.isWritable(directory.resolve("cgroup.procs")))
                    .ifPresent(directory -> parents.put(controller, directory));
        }
        tracking = Stream.of(CgroupMounts.UNIFIED, "freezer", "pids")
                .flatMap(controller -> Optional.ofNullable(parents.get(controller)).stream())
                .map(directory -> directory.resolve(name))
                .filter(Cgroup::canBeCreatedIn)
                .findFirst();
    }

    /** Returns where to track a run's processes. It prefers v2, and then v1's freezer, which backups also use. */
    public Optional<Path> tracking() {
        return tracking;
    }

    /** Moves a process into a child cgroup, because a v2 cgroup that contains processes cannot delegate controllers. */
    public void vacate(long pid) throws IOException {
        Path unified = parents.get(CgroupMounts.UNIFIED);
        if (unified != null) {
            Path aside = Files.createDirectories(unified.resolve("shims"));
            new Cgroup(aside).write("cgroup.procs", pid);
        }
    }

    /** Moves a process to the cgroups of process {@code other}, in each hierarchy that Reeve uses. */
    public static void moveBeside(int pid, int other) throws IOException {
        CgroupMounts from = new CgroupMounts(pid);
        CgroupMounts to = new CgroupMounts(other);
        for (String controller : CgroupMounts.HIERARCHIES) {
            Optional<Path> target = to.directory(controller);
            if (target.isPresent() && !target.equals(from.directory(controller))) {
                new Cgroup(target.get()).write("cgroup.procs", pid);
            }
        }
    }

    /** Returns where to create cgroups with this controller. If there is no such place, the exception says why. */
    public Path parentFor(String controller) throws IOException {
        Path v1 = parents.get(controller);
        if (v1 != null) {
            return v1.resolve(name);
        }
        Path unified = parents.get(CgroupMounts.UNIFIED);
        if (unified == null || !tracking.equals(Optional.of(unified.resolve(name)))) {
            throw new IOException("the agent's user is not allowed to create cgroups here");
        }
        String available = Files.readString(unified.resolve("cgroup.controllers"));
        if (!List.of(available.strip().split(" ", -1)).contains(controller)) {
            throw new IOException("the agent's cgroup has no " + controller + " controller");
        }
        // If the cgroup contains processes, the kernel refuses the memory controller. For other controllers it makes
        // the cgroup threaded, and then no process can be moved below it. Only the root cgroup, which has no type file,
        // is exempt.
        if (Files.exists(unified.resolve("cgroup.type"))
                && !Files.readString(unified.resolve("cgroup.procs")).isEmpty()) {
            throw new IOException(
                    "systemd did not delegate a cgroup to the agent, and the agent's current cgroup holds processes");
        }
        new Cgroup(unified).write("cgroup.subtree_control", "+" + controller);
        return unified.resolve(name);
    }
}
