package dev.reeve.runtime.process;

import dev.reeve.linux.Cgroup;
import dev.reeve.linux.ProcessEntry;
import dev.reeve.runtime.Usage;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/** Measures a live run: from its cgroups where they count, and otherwise by adding up its processes. */
final class Meter {
    private Meter() {}

    static Usage read(RunCgroups cgroups, int shim) throws IOException {
        Optional<Cgroup> members = cgroups.members();
        List<Integer> pids = members.isPresent() ? members.get().pids() : ProcessEntry.descendants(shim);
        List<ProcessEntry> processes =
                pids.stream().flatMap(pid -> ProcessEntry.read(pid).stream()).toList();
        OptionalLong microseconds =
                members.isPresent() ? members.get().statistic("cpu.stat", "usage_usec") : OptionalLong.empty();
        Duration cpu = microseconds.isPresent()
                ? Duration.of(microseconds.getAsLong(), ChronoUnit.MICROS)
                : processes.stream().map(ProcessEntry::cpu).reduce(Duration.ZERO, Duration::plus);
        long memory = cgroups.memory().isPresent()
                ? charged(cgroups.memory().get())
                : processes.stream().mapToLong(ProcessEntry::residentBytes).sum();
        return new Usage(cpu, memory, cgroups.unenforced());
    }

    /** What counts against the limit, less the file cache that the kernel would drop first. */
    private static long charged(Cgroup cgroup) throws IOException {
        boolean unified = cgroup.isUnified();
        long total = Long.parseLong(
                Files.readString(cgroup.folder().resolve(unified ? "memory.current" : "memory.usage_in_bytes"))
                        .strip());
        return Math.max(
                0,
                total
                        - cgroup.statistic("memory.stat", unified ? "inactive_file" : "total_inactive_file")
                                .orElse(0));
    }
}
