package dev.reeve.host.shim.run;

import dev.reeve.api.ResourceUsage;
import dev.reeve.base.cgroup.Cgroup;
import dev.reeve.base.linux.ProcessEntry;
import dev.reeve.host.shim.RunCgroups;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Optional;
import java.util.OptionalLong;

/** Measures a live run from its cgroups, or by adding up its processes if the cgroups have no statistics. */
final class UsageMeter {
    private UsageMeter() {}

    static ResourceUsage read(LiveRun run) throws IOException {
        RunCgroups cgroups = run.record().cgroups();
        Cgroup members = cgroups.members().orElse(null);
        Duration cpu = Duration.ZERO;
        long memory = 0;
        for (int pid : members != null ? members.pids() : ProcessEntry.descendants(run.shim())) {
            Optional<ProcessEntry> process = ProcessEntry.read(pid);
            if (process.isPresent()) {
                cpu = cpu.plus(process.get().cpu());
                memory += process.get().residentBytes();
            }
        }
        OptionalLong microseconds =
                members != null ? members.statistic("cpu.stat", "usage_usec") : OptionalLong.empty();
        return new ResourceUsage(
                microseconds.isPresent() ? Duration.of(microseconds.getAsLong(), ChronoUnit.MICROS) : cpu,
                cgroups.memory().isPresent() ? charged(cgroups.memory().get()) : memory,
                cgroups.unenforced());
    }

    /** Returns the memory that counts against the limit, minus the file cache that the kernel would drop first. */
    private static long charged(Cgroup cgroup) throws IOException {
        boolean unified = cgroup.isUnified();
        Path total = cgroup.directory().resolve(unified ? "memory.current" : "memory.usage_in_bytes");
        OptionalLong cache = cgroup.statistic("memory.stat", unified ? "inactive_file" : "total_inactive_file");
        return Math.max(0, Long.parseLong(Files.readString(total).strip()) - cache.orElse(0));
    }
}
