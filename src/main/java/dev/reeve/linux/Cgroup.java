package dev.reeve.linux;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** A cgroup of Reeve's making, directly below the folder that holds all of one agent's. */
public record Cgroup(Path folder) {
    /** The shared parent comes and goes with its children, so making and removing take turns. */
    private static final Object PARENT = new Object();

    /**
     * Where an agent may keep its cgroups: a folder with this name below its own cgroup, in v2 or else in a v1 hierarchy
     * that limits nothing by itself. Empty where this user may make none.
     */
    public static Optional<Path> subtree(String name) throws IOException {
        if (Files.notExists(Path.of("/proc/self/cgroup"))) {
            return Optional.empty();
        }
        for (String controller : List.of(CgroupMounts.UNIFIED, "pids", "freezer")) {
            Optional<Path> subtree = CgroupMounts.own(controller)
                    .filter(folder -> Files.isWritable(folder.resolve("cgroup.procs")))
                    .map(folder -> folder.resolve(name))
                    .filter(Cgroup::canHoldProcesses);
            if (subtree.isPresent()) {
                return subtree;
            }
        }
        return Optional.empty();
    }

    /** Only a trial tells: a limit on depth, or a threaded parent, does not show in any mode. */
    private static boolean canHoldProcesses(Path subtree) {
        Cgroup trial = new Cgroup(subtree.resolve("trial"));
        try {
            try {
                trial.create();
                Path type = trial.folder.resolve("cgroup.type");
                return Files.notExists(type) || Files.readString(type).strip().equals("domain");
            } finally {
                trial.remove();
            }
        } catch (IOException refused) {
            return false;
        }
    }

    public void create() throws IOException {
        synchronized (PARENT) {
            Files.createDirectories(folder);
        }
    }

    /** The processes in it and below it. */
    public Set<ProcessId> members() throws IOException {
        Set<ProcessId> members = new HashSet<>();
        for (Path cgroup : tree()) {
            try {
                List<Integer> listed = pids(cgroup);
                List<ProcessId> identified = listed.stream()
                        .flatMap(pid -> ProcessId.of(pid).stream())
                        .toList();
                // Listed both before and after it was identified, so the PID did not pass to an outsider in between.
                Set<Integer> still = listed.isEmpty() ? Set.of() : Set.copyOf(pids(cgroup));
                identified.stream()
                        .filter(process -> still.contains(process.pid()))
                        .forEach(members::add);
            } catch (NoSuchFileException removed) {
                // It had no members, then.
            }
        }
        return members;
    }

    /** Removes it and all below it, and the agent's folder if that is then empty. Fails while it has members. */
    public void remove() throws IOException {
        for (Path cgroup : tree().reversed()) {
            Files.deleteIfExists(cgroup);
        }
        synchronized (PARENT) {
            boolean _ = requireNonNull(folder.getParent()).toFile().delete();
        }
    }

    private static List<Integer> pids(Path cgroup) throws IOException {
        return Files.readAllLines(cgroup.resolve("cgroup.procs")).stream()
                .map(Integer::valueOf)
                .toList();
    }

    /** Parents first. A folder's link count tells whether it has any below it, which saves listing its many files. */
    private List<Path> tree() throws IOException {
        try {
            if ((Integer) Files.getAttribute(folder, "unix:nlink") <= 2) {
                return List.of(folder);
            }
        } catch (NoSuchFileException absent) {
            return List.of();
        }
        try (Stream<Path> below = Files.walk(folder)) {
            return below.filter(Files::isDirectory).toList();
        } catch (UncheckedIOException failure) {
            throw requireNonNull(failure.getCause());
        }
    }
}
