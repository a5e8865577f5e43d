package dev.reeve.base.cgroup;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.base.linux.MountTable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/** Finds the directories of the cgroups that a process is in. */
final class CgroupMounts {
    static final String UNIFIED = "";
    static final List<String> HIERARCHIES = List.of(UNIFIED, "pids", "freezer", "memory", "cpu");

    private final List<String> memberships;
    private final List<String> mounts;

    CgroupMounts(long pid) throws IOException {
        memberships = lines("/proc/" + pid + "/cgroup");
        mounts = lines("/proc/self/mountinfo").stream()
                .filter(mount -> mount.contains(" - cgroup"))
                .toList();
    }

    /** Returns the process's cgroup in the v1 hierarchy of {@code controller}, or in v2 for {@link #UNIFIED}. */
    Optional<Path> directory(String controller) {
        return memberships.stream()
                .map(line -> line.split(":", 3))
                .filter(fields -> List.of(fields[1].split(",", -1)).contains(controller))
                .map(fields -> Path.of(fields[2]))
                .filter(cgroup -> cgroup.equals(cgroup.normalize()) && !cgroup.startsWith("/.."))
                .flatMap(cgroup -> mounts.stream().flatMap(mount -> within(mount, controller, cgroup).stream()))
                // A later mount can hide an earlier one, so check that the directory exists.
                .filter(directory -> Files.exists(directory.resolve("cgroup.procs")))
                .findFirst();
    }

    private static Optional<Path> within(String mount, String controller, Path cgroup) {
        String[] sections = mount.split(" - ", 2);
        String[] location = sections[0].split(" ", -1);
        String[] kind = sections[1].split(" ", -1);
        boolean matches = controller.equals(UNIFIED)
                ? kind[0].equals("cgroup2")
                : kind[0].equals("cgroup") && List.of(kind[2].split(",", -1)).contains(controller);
        Path root = MountTable.unescape(location[3]);
        return matches && cgroup.startsWith(root)
                ? Optional.of(MountTable.unescape(location[4]).resolve(root.relativize(cgroup)))
                : Optional.empty();
    }

    /** Returns no lines on a kernel without cgroups. */
    private static List<String> lines(String file) throws IOException {
        return Files.exists(Path.of(file))
                ? new String(Files.readAllBytes(Path.of(file)), UTF_8).lines().toList()
                : List.of();
    }
}
