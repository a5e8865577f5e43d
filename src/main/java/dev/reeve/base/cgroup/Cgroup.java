package dev.reeve.base.cgroup;

import static java.util.Objects.requireNonNull;

import dev.reeve.base.linux.Errno;
import dev.reeve.base.linux.KernelFile;
import dev.reeve.base.linux.ProcessId;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.HashSet;
import java.util.List;
import java.util.OptionalLong;
import java.util.Set;
import java.util.stream.Stream;

/** A cgroup that Reeve manages, directly below the directory that contains all cgroups of one agent. */
public record Cgroup(Path directory) {
    /** Serialises creation and removal, because the shared parent is created and removed with its children. */
    private static final Object PARENT = new Object();

    /** Tests by creating a cgroup, because file permissions do not reveal a depth limit or a threaded parent. */
    static boolean canBeCreatedIn(Path subtree) {
        Cgroup trial = new Cgroup(subtree.resolve("trial"));
        try {
            try {
                trial.create();
                Path type = trial.directory.resolve("cgroup.type");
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
            Files.createDirectories(directory);
        }
    }

    public boolean isUnified() {
        return Files.exists(directory.resolve("cgroup.controllers"));
    }

    /** Enables a controller for this cgroup in its parent. Only cgroup v2 needs this. */
    public void enable(String controller) throws IOException {
        if (isUnified()) {
            new Cgroup(requireNonNull(directory.getParent())).write("cgroup.subtree_control", "+" + controller);
        }
    }

    public void write(String file, Object value) throws IOException {
        try {
            Files.writeString(directory.resolve(file), value.toString(), StandardOpenOption.WRITE);
        } catch (IOException refused) {
            throw new IOException(
                    "cannot write " + value + " to " + directory.resolve(file) + ": " + Errno.reason(refused), refused);
        }
    }

    /** Reads a number from a file of {@code key value} lines. Returns empty if the file or the key is missing. */
    public OptionalLong statistic(String file, String key) {
        String lines = "\n" + KernelFile.read(directory + "/" + file);
        int line = lines.indexOf("\n" + key + " ");
        return line < 0
                ? OptionalLong.empty()
                : OptionalLong.of(Long.parseLong(lines, line + key.length() + 2, lines.indexOf('\n', line + 1), 10));
    }

    /** Returns the PIDs directly in this cgroup. Use them to measure, never to signal, because a PID can be reused. */
    public List<Integer> pids() {
        return KernelFile.numbers(directory + "/cgroup.procs");
    }

    /** Returns the processes in this cgroup and its descendants. */
    public Set<ProcessId> members() throws IOException {
        Set<ProcessId> members = new HashSet<>();
        for (Path cgroup : tree()) {
            try {
                List<Integer> listed = pids(cgroup);
                List<ProcessId> found = listed.stream()
                        .flatMap(pid -> ProcessId.of(pid).stream())
                        .toList();
                // A PID listed both before and after it was identified cannot have been reused by an outside process.
                Set<Integer> still = listed.isEmpty() ? Set.of() : Set.copyOf(pids(cgroup));
                found.stream().filter(id -> still.contains(id.pid())).forEach(members::add);
            } catch (NoSuchFileException removed) {
                // A removed cgroup has no members.
            }
        }
        return members;
    }

    /** Removes the cgroup tree, and the agent's directory if that becomes empty. Fails if it has members. */
    public void remove() throws IOException {
        for (Path cgroup : tree().reversed()) {
            Files.deleteIfExists(cgroup);
        }
        synchronized (PARENT) {
            boolean _ = requireNonNull(directory.getParent()).toFile().delete();
        }
    }

    private static List<Integer> pids(Path cgroup) throws IOException {
        return Files.readAllLines(cgroup.resolve("cgroup.procs")).stream()
                .map(Integer::valueOf)
                .toList();
    }

    /**
     * Returns this cgroup and its descendants, parents first. The link count shows whether there are subdirectories,
     * which avoids listing the many control files.
     */
    private List<Path> tree() throws IOException {
        try {
            if ((Integer) Files.getAttribute(directory, "unix:nlink") <= 2) {
                return List.of(directory);
            }
        } catch (NoSuchFileException absent) {
            return List.of();
        }
        try (Stream<Path> below = Files.walk(directory)) {
            return below.filter(Files::isDirectory).toList();
        } catch (UncheckedIOException failure) {
            throw requireNonNull(failure.getCause());
        }
    }
}
