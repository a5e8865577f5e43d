package dev.reeve.base.linux;

import static java.lang.ProcessBuilder.Redirect.DISCARD;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Keeps this process out of unresponsive network and FUSE file systems. A thread that blocks in one cannot be
 * interrupted or killed, and the process then never releases its locks. So a child process tries the path first.
 */
public final class MountGuard {
    private static final Duration TIMEOUT = Duration.ofSeconds(5);

    /** How long a probe's result is reused for later callers. */
    private static final Duration RESULT_LIFETIME = Duration.ofMillis(250);

    /** How long a search waits for a mount that did not respond last time. */
    private static final Duration RETRY_TIMEOUT = Duration.ofMillis(100);

    /** Not searched for in {@code PATH}, which can itself include a hung mount. */
    private static final String STAT = Stream.of("/usr/bin/stat", "/bin/stat")
            .filter(program -> Files.isExecutable(Path.of(program)))
            .findFirst()
            .orElse("stat");

    private static final int KILLED_BY_SIGNAL = 128;
    private static final int MAX_LINKS = 40;
    private static final Map<Path, Probe> PROBES = new HashMap<>();
    private static final Set<Path> UNRESPONSIVE = ConcurrentHashMap.newKeySet();

    /** A path that passes through a mount that can hang. */
    private record Crossing(Path mount, Path path) {}

    private record Probe(List<Process> processes, long began) {
        /** Queries the file and its file system. The kernel may answer the first from its cache, but not the second. */
        static Probe start(Path path) throws IOException {
            List<Process> processes = new ArrayList<>();
            for (String option : List.of("-L", "-f")) {
                ProcessBuilder stat = new ProcessBuilder(STAT, option, path.toString());
                Process process = HostProgram.start(stat.redirectOutput(DISCARD).redirectError(DISCARD), Map.of());
                process.getOutputStream().close();
                processes.add(process);
            }
            return new Probe(processes, CurrentProcess.monotonicMillis());
        }

        /** A probe that cannot be killed never expires, so a hung path costs at most one probe. */
        boolean isOutdated() {
            return CurrentProcess.monotonicMillis() - began > RESULT_LIFETIME.toMillis()
                    && processes.stream().noneMatch(Process::isAlive);
        }

        boolean respondsWithin(Duration timeout) throws InterruptedException {
            for (Process process : processes) {
                if (!process.waitFor(timeout.minusMillis(CurrentProcess.monotonicMillis() - began))) {
                    return false;
                }
            }
            return hasResponded();
        }

        boolean hasResponded() {
            return processes.stream()
                    .allMatch(process -> !process.isAlive() && process.exitValue() <= KILLED_BY_SIGNAL);
        }

        void killAfterTimeout() {
            for (Process process : processes) {
                var _ = process.onExit()
                        .orTimeout(TIMEOUT.toMillis(), TimeUnit.MILLISECONDS)
                        .exceptionally(_ -> process.destroyForcibly());
            }
        }
    }

    private MountGuard() {}

    /** Returns the path, or throws if its mount does not respond. Call it before using a user's absolute path. */
    public static Path check(Path path) throws IOException {
        Optional<Crossing> crossing = crossing(path, MountTable.remotePoints());
        try {
            if (crossing.isPresent() && !probe(crossing.get().path()).respondsWithin(TIMEOUT)) {
                String reason = "the file system at " + crossing.get().mount() + " does not answer";
                throw new FileSystemException(path.toString(), null, reason);
            }
            return path;
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException("interrupted");
        }
    }

    /** Returns a filter for one {@code PATH} search, which rejects unresponsive mounts and probes each once. */
    public static Predicate<Path> searchable() {
        try {
            Set<Path> mounts = MountTable.remotePoints();
            return path -> isSearchable(path, mounts);
        } catch (IOException unknown) {
            return _ -> true; // running out of descriptors must not make a program appear missing
        }
    }

    private static boolean isSearchable(Path path, Set<Path> mounts) {
        try {
            Optional<Crossing> crossing = crossing(path, mounts);
            if (crossing.isEmpty()) {
                return true;
            }
            Path mount = crossing.get().mount();
            boolean responds = probe(mount).respondsWithin(UNRESPONSIVE.contains(mount) ? RETRY_TIMEOUT : TIMEOUT);
            if (!responds) {
                UNRESPONSIVE.add(mount);
            }
            return responds;
        } catch (IOException unknown) {
            return false;
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
            return false;
        }
    }

    private static synchronized Probe probe(Path path) throws IOException {
        UNRESPONSIVE.removeIf(
                mount -> PROBES.containsKey(mount) && PROBES.get(mount).hasResponded());
        PROBES.values().removeIf(Probe::isOutdated);
        Probe probe = PROBES.get(path);
        if (probe == null) {
            probe = Probe.start(path);
            probe.killAfterTimeout();
            PROBES.put(path, probe);
        }
        return probe;
    }

    /** Resolves a path and its links as the kernel would, but stops before it enters any of these mounts. */
    private static Optional<Crossing> crossing(Path path, Set<Path> mounts) throws IOException {
        if (mounts.isEmpty()) {
            return Optional.empty();
        }
        Deque<Path> names = new ArrayDeque<>();
        path.forEach(names::add);
        Path reached = Path.of("/");
        for (int links = 0; !names.isEmpty() && links <= MAX_LINKS; ) {
            Path next = reached.resolve(names.remove()).normalize();
            if (mounts.contains(next)) {
                Path whole = names.stream().reduce(next, Path::resolve);
                return Optional.of(
                        new Crossing(MountTable.innermost(mounts, whole).orElse(next), whole));
            }
            if (Files.isSymbolicLink(next)) {
                Path target = reached.resolve(Files.readSymbolicLink(next));
                for (int name = target.getNameCount() - 1; name >= 0; name--) {
                    names.push(target.getName(name));
                }
                reached = Path.of("/");
                links++;
            } else {
                reached = next;
            }
        }
        return Optional.empty();
    }
}
