package dev.reeve.base.cgroup;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;

/** Moves a process out of a run's cgroups. */
public final class CgroupMigration {
    private CgroupMigration() {}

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
}
