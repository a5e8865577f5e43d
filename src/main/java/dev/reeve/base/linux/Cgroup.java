package dev.reeve.base.linux;

import static java.util.Objects.requireNonNull;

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

/** A cgroup of Reeve's making, directly below the directory that holds all of one agent's. */
public record Cgroup(Path directory) {
    /** The shared parent comes and goes with its children, so making and removing take turns. */
    private static final Object PARENT = new Object();

    /** Only a trial tells: a limit on depth, or a threaded parent, does not show in any mode. */
    static boolean canBeMadeIn(Path subtree) {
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

    /** Has the parent pass a controller on to it, which only v2 needs. */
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

    /** From a file of {@code key value} lines; empty if the file or the key is absent. */
    public OptionalLong statistic(String file, String key) {
        String lines = "\n" + KernelFile.read(directory + "/" + file);
        int line = lines.indexOf("\n" + key + " ");
        return line < 0
                ? OptionalLong.empty()
                : OptionalLong.of(Long.parseLong(lines, line + key.length() + 2, lines.indexOf('\n', line + 1), 10));
    }

    /** Those directly in it. Good for measuring, not for signals: a PID may pass to another process. */
    public List<Integer> pids() {
        return KernelFile.numbers(directory + "/cgroup.procs");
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

    /** Removes it and all below it, and the agent's directory if that is then empty. Fails while it has members. */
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

    /** Parents first. A directory's link count tells whether it has any below it, which saves listing its many files. */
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
