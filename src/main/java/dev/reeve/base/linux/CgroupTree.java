package dev.reeve.base.linux;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Where an agent's cgroups may go: a directory of one name below some process's cgroup, in each hierarchy. */
public final class CgroupTree {
    private final Map<String, Path> own = new HashMap<>();
    private final String name;
    private final Optional<Path> tracking;

    /** Below the cgroups that {@code pid} is in now. */
    public CgroupTree(long pid, String name) throws IOException {
        this.name = name;
        CgroupMounts mounts = new CgroupMounts(pid);
        for (String controller : CgroupMounts.HIERARCHIES) {
            mounts.directory(controller)
                    .filter(directory -> Files.isWritable(directory.resolve("cgroup.procs")))
                    .ifPresent(directory -> own.put(controller, directory));
        }
        tracking = Stream.of(CgroupMounts.UNIFIED, "freezer", "pids")
                .flatMap(controller -> Optional.ofNullable(own.get(controller)).stream())
                .map(directory -> directory.resolve(name))
                .filter(Cgroup::canBeMadeIn)
                .findFirst();
    }

    /** For knowing a run's processes: in v2, or else in v1, where the freezer's hierarchy also serves backups. */
    public Optional<Path> tracking() {
        return tracking;
    }

    /** Moves the process aside, because a v2 cgroup that holds processes can pass no controller on. */
    public void vacate(long pid) throws IOException {
        Path unified = own.get(CgroupMounts.UNIFIED);
        if (unified != null) {
            Path aside = Files.createDirectories(unified.resolve("shims"));
            new Cgroup(aside).write("cgroup.procs", pid);
        }
    }

    /** Where cgroups with this controller can go. The exception's message says why there is no such place. */
    public Path with(String controller) throws IOException {
        Path legacy = own.get(controller);
        if (legacy != null) {
            return legacy.resolve(name);
        }
        Path unified = own.get(CgroupMounts.UNIFIED);
        if (unified == null || !tracking.equals(Optional.of(unified.resolve(name)))) {
            throw new IOException("the agent's user may make no cgroup here");
        }
        Cgroup parent = new Cgroup(unified);
        if (!List.of(Files.readString(unified.resolve("cgroup.controllers"))
                        .strip()
                        .split(" ", -1))
                .contains(controller)) {
            throw new IOException("the agent's cgroup has no " + controller + " controller");
        }
        // With processes in it, the kernel refuses the memory controller, and for the others makes the cgroup a
        // threaded one, below which no process can be put. Only the machine's root, which has no type, is exempt.
        if (Files.exists(unified.resolve("cgroup.type"))
                && !Files.readString(unified.resolve("cgroup.procs")).isEmpty()) {
            throw new IOException("no systemd gave the agent a cgroup, and the one that it is in holds processes");
        }
        parent.write("cgroup.subtree_control", "+" + controller);
        return unified.resolve(name);
    }
}
