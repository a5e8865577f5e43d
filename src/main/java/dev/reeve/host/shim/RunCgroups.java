package dev.reeve.host.shim;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.reeve.base.linux.Cgroup;
import dev.reeve.base.linux.CgroupTree;
import dev.reeve.base.linux.Errno;
import dev.reeve.manifest.spec.ResourceLimits;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * The cgroups of one run. In v2 they are all the same one.
 *
 * @param members the one by which its processes are known
 * @param limiting by controller
 * @param unenforced which limits have no cgroup, and why
 */
public record RunCgroups(Optional<Cgroup> members, SortedMap<String, Cgroup> limiting, String unenforced) {
    private static final List<String> CONTROLLERS = List.of("memory", "cpu", "pids");
    private static final long QUOTA_PERIOD_MICROSECONDS = 100_000;
    private static final int USUAL_SHARES = 1024;
    private static final int USUAL_WEIGHT = 100;
    private static final int MAX_WEIGHT = 10_000;

    /** Chooses them, so that they can be recorded before they are made. */
    static RunCgroups plan(CgroupTree tree, String name, ResourceLimits limits) {
        SortedMap<String, Cgroup> limiting = new TreeMap<>();
        Map<String, List<String>> unenforced = new LinkedHashMap<>();
        for (String controller : CONTROLLERS) {
            List<String> keys = keysOf(controller, limits);
            try {
                if (!keys.isEmpty()) {
                    limiting.put(controller, new Cgroup(tree.with(controller).resolve(name)));
                }
            } catch (IOException unavailable) {
                unenforced
                        .computeIfAbsent(Errno.explain(unavailable), _ -> new ArrayList<>())
                        .addAll(keys);
            }
        }
        String why = unenforced.entrySet().stream()
                .map(cause -> String.join(", ", cause.getValue()) + " not enforced: " + cause.getKey())
                .collect(joining("; "));
        return new RunCgroups(tree.tracking().map(directory -> new Cgroup(directory.resolve(name))), limiting, why);
    }

    private static List<String> keysOf(String controller, ResourceLimits limits) {
        List<String> keys = new ArrayList<>();
        if (controller.equals("memory") && limits.memory() != null) {
            keys.add("mem_limit");
        }
        if (controller.equals("cpu") && limits.cpus() != null) {
            keys.add("cpus");
        }
        if (controller.equals("cpu") && limits.cpuShares() != null) {
            keys.add("cpu_shares");
        }
        if (controller.equals("pids") && limits.pids() != null) {
            keys.add("pids_limit");
        }
        return keys;
    }

    /** All that is in them is killed with the run, so a path that {@code isOwn} does not vouch for is passed over. */
    static RunCgroups parse(KeyValueText note, Predicate<String> isOwn) {
        Function<String, Optional<Cgroup>> named =
                key -> Optional.of(note.text(key)).filter(isOwn).map(path -> new Cgroup(Path.of(path)));
        SortedMap<String, Cgroup> limiting = new TreeMap<>();
        CONTROLLERS.forEach(controller ->
                named.apply("cgroup." + controller).ifPresent(cgroup -> limiting.put(controller, cgroup)));
        return new RunCgroups(named.apply("cgroup"), limiting, note.text("unenforced"));
    }

    String format() {
        StringJoiner pairs = new StringJoiner("\0").add("unenforced=" + unenforced);
        members.ifPresent(cgroup -> pairs.add("cgroup=" + cgroup.directory()));
        limiting.forEach((controller, cgroup) -> pairs.add("cgroup." + controller + "=" + cgroup.directory()));
        return pairs.toString();
    }

    /** Each once, with {@code members} first. */
    List<Cgroup> all() {
        return Stream.concat(members.stream(), limiting.values().stream())
                .distinct()
                .toList();
    }

    boolean exist() {
        return all().stream().anyMatch(cgroup -> Files.exists(cgroup.directory()));
    }

    Optional<Cgroup> memory() {
        return Optional.ofNullable(limiting.get("memory"));
    }

    /** The file that counts the kernel's out-of-memory kills. */
    Optional<Path> killCounter() {
        return memory().map(cgroup ->
                cgroup.directory().resolve(cgroup.isUnified() ? "memory.events" : "memory.oom_control"));
    }

    long memoryKills() {
        return killCounter()
                .map(file -> memory().orElseThrow()
                        .statistic(file.getFileName().toString(), "oom_kill")
                        .orElse(0))
                .orElse(0L);
    }

    /** Makes them, with the limits in force before any process is in them. */
    public void create(ResourceLimits limits) throws IOException {
        for (Cgroup cgroup : all()) {
            cgroup.create();
        }
        for (Map.Entry<String, Cgroup> entry : limiting.entrySet()) {
            Cgroup cgroup = entry.getValue();
            cgroup.enable(entry.getKey());
            switch (entry.getKey()) {
                case "memory" ->
                    capMemory(cgroup, requireNonNull(limits.memory()).bytes());
                case "cpu" -> shareCpu(cgroup, limits);
                default -> cgroup.write("pids.max", requireNonNull(limits.pids()));
            }
        }
    }

    /** Swap is no way round the cap, on kernels that count it. */
    private static void capMemory(Cgroup cgroup, long bytes) throws IOException {
        boolean unified = cgroup.isUnified();
        cgroup.write(unified ? "memory.max" : "memory.limit_in_bytes", bytes);
        String swap = unified ? "memory.swap.max" : "memory.memsw.limit_in_bytes";
        if (Files.exists(cgroup.directory().resolve(swap))) {
            cgroup.write(swap, unified ? 0 : bytes);
        }
    }

    private static void shareCpu(Cgroup cgroup, ResourceLimits limits) throws IOException {
        boolean unified = cgroup.isUnified();
        if (limits.cpuShares() != null) {
            int weight = Math.clamp(limits.cpuShares() * (long) USUAL_WEIGHT / USUAL_SHARES, 1, MAX_WEIGHT);
            cgroup.write(unified ? "cpu.weight" : "cpu.shares", unified ? weight : limits.cpuShares());
        }
        if (limits.cpus() != null) {
            // The period is left at the kernel's default.
            cgroup.write(
                    unified ? "cpu.max" : "cpu.cfs_quota_us", Math.round(limits.cpus() * QUOTA_PERIOD_MICROSECONDS));
        }
    }

    /** Fails while one has members. */
    void remove() throws IOException {
        for (Cgroup cgroup : all()) {
            cgroup.remove();
        }
    }
}
