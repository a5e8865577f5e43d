package dev.reeve.host.shim;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.reeve.base.cgroup.Cgroup;
import dev.reeve.base.cgroup.CgroupTree;
import dev.reeve.base.linux.Errno;
import dev.reeve.manifest.spec.ResourceLimits;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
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
import org.jspecify.annotations.Nullable;

/**
 * The cgroups of one run. With cgroup v2 they are all the same.
 *
 * @param members the cgroup that tracks the run's processes
 * @param limiting the cgroups that enforce its limits, by controller
 * @param unenforced describes the limits that have no cgroup, and why
 */
public record RunCgroups(Optional<Cgroup> members, SortedMap<String, Cgroup> limiting, String unenforced) {
    public static final RunCgroups NONE = new RunCgroups(Optional.empty(), Collections.emptySortedMap(), "");

    private static final List<String> CONTROLLERS = List.of("memory", "cpu", "pids");
    private static final long QUOTA_PERIOD_MICROSECONDS = 100_000;
    private static final int DEFAULT_SHARES = 1024;
    private static final int DEFAULT_WEIGHT = 100;
    private static final int MAX_WEIGHT = 10_000;

    /** Chooses the cgroups without creating them, so that they can be recorded first. */
    public static RunCgroups plan(CgroupTree tree, String name, ResourceLimits limits) {
        SortedMap<String, Cgroup> limiting = new TreeMap<>();
        Map<String, List<String>> unenforced = new LinkedHashMap<>();
        for (String controller : CONTROLLERS) {
            List<String> keys = manifestKeys(controller, limits);
            try {
                if (!keys.isEmpty()) {
                    limiting.put(
                            controller, new Cgroup(tree.parentFor(controller).resolve(name)));
                }
            } catch (IOException unavailable) {
                String reason = Errno.explain(unavailable);
                unenforced.computeIfAbsent(reason, _ -> new ArrayList<>()).addAll(keys);
            }
        }
        String why = unenforced.entrySet().stream()
                .map(cause -> String.join(", ", cause.getValue()) + " not enforced: " + cause.getKey())
                .collect(joining("; "));
        return new RunCgroups(tree.tracking().map(directory -> new Cgroup(directory.resolve(name))), limiting, why);
    }

    /** Returns the keys that set a limit for the controller. */
    private static List<String> manifestKeys(String controller, ResourceLimits limits) {
        Stream<String> keys = switch (controller) {
            case "memory" -> keyOf(limits.memory(), "mem_limit");
            case "cpu" -> Stream.concat(keyOf(limits.cpus(), "cpus"), keyOf(limits.cpuShares(), "cpu_shares"));
            default -> keyOf(limits.pids(), "pids_limit");
        };
        return keys.toList();
    }

    private static Stream<String> keyOf(@Nullable Object limit, String key) {
        return limit == null ? Stream.empty() : Stream.of(key);
    }

    /** Ignores the paths that {@code isOwn} rejects, because every process in these cgroups is killed with the run. */
    public static RunCgroups parse(KeyValueText pairs, Predicate<String> isOwn) {
        Function<String, Optional<Cgroup>> named =
                key -> Optional.of(pairs.text(key)).filter(isOwn).map(path -> new Cgroup(Path.of(path)));
        SortedMap<String, Cgroup> limiting = new TreeMap<>();
        CONTROLLERS.forEach(controller ->
                named.apply("cgroup." + controller).ifPresent(cgroup -> limiting.put(controller, cgroup)));
        return new RunCgroups(named.apply("cgroup"), limiting, pairs.text("unenforced"));
    }

    public String format() {
        StringJoiner pairs = new StringJoiner("\0").add("unenforced=" + unenforced);
        members.ifPresent(cgroup -> pairs.add("cgroup=" + cgroup.directory()));
        limiting.forEach((controller, cgroup) -> pairs.add("cgroup." + controller + "=" + cgroup.directory()));
        return pairs.toString();
    }

    /** Returns each cgroup once, with {@code members} first. */
    public List<Cgroup> all() {
        return Stream.concat(members.stream(), limiting.values().stream())
                .distinct()
                .toList();
    }

    public boolean exist() {
        return all().stream().anyMatch(cgroup -> Files.exists(cgroup.directory()));
    }

    public Optional<Cgroup> memory() {
        return Optional.ofNullable(limiting.get("memory"));
    }

    /** Returns the file that counts the kernel's out-of-memory kills. */
    public Optional<Path> killCounter() {
        return memory().map(cgroup -> cgroup.directory().resolve(killCounterIn(cgroup)));
    }

    private static String killCounterIn(Cgroup cgroup) {
        return cgroup.isUnified() ? "memory.events" : "memory.oom_control";
    }

    long memoryKills() {
        return memory().map(cgroup ->
                        cgroup.statistic(killCounterIn(cgroup), "oom_kill").orElse(0))
                .orElse(0L);
    }

    /** Creates the cgroups and sets their limits. */
    public void create(ResourceLimits limits) throws IOException {
        for (Cgroup cgroup : all()) {
            cgroup.create();
        }
        for (Map.Entry<String, Cgroup> entry : limiting.entrySet()) {
            Cgroup cgroup = entry.getValue();
            cgroup.enable(entry.getKey());
            switch (entry.getKey()) {
                case "memory" ->
                    limitMemory(cgroup, requireNonNull(limits.memory()).bytes());
                case "cpu" -> limitCpu(cgroup, limits);
                default -> cgroup.write("pids.max", requireNonNull(limits.pids()));
            }
        }
    }

    /** Also limits swap if the kernel accounts for it, so that swapping cannot exceed the limit. */
    private static void limitMemory(Cgroup cgroup, long bytes) throws IOException {
        boolean unified = cgroup.isUnified();
        cgroup.write(unified ? "memory.max" : "memory.limit_in_bytes", bytes);
        String swap = unified ? "memory.swap.max" : "memory.memsw.limit_in_bytes";
        if (Files.exists(cgroup.directory().resolve(swap))) {
            cgroup.write(swap, unified ? 0 : bytes);
        }
    }

    private static void limitCpu(Cgroup cgroup, ResourceLimits limits) throws IOException {
        boolean unified = cgroup.isUnified();
        if (limits.cpuShares() != null) {
            int weight = Math.clamp(limits.cpuShares() * (long) DEFAULT_WEIGHT / DEFAULT_SHARES, 1, MAX_WEIGHT);
            cgroup.write(unified ? "cpu.weight" : "cpu.shares", unified ? weight : limits.cpuShares());
        }
        if (limits.cpus() != null) {
            // The period is left at the kernel's default.
            cgroup.write(
                    unified ? "cpu.max" : "cpu.cfs_quota_us", Math.round(limits.cpus() * QUOTA_PERIOD_MICROSECONDS));
        }
    }

    /** Fails if a cgroup still contains a process. */
    public void remove() throws IOException {
        for (Cgroup cgroup : all()) {
            cgroup.remove();
        }
    }
}
