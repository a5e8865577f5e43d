package dev.reeve.host.shim.run;

import dev.reeve.base.concurrent.BackgroundTasks;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.KernelFile;
import dev.reeve.base.linux.MountTable;
import dev.reeve.base.linux.ProcessEntry;
import dev.reeve.base.value.Signal;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Future;
import java.util.function.Consumer;

/** A process that has received SIGKILL but is blocked in the kernel. */
record UnkillableProcess(int pid) {
    private static final long KILL_BIT = 1L << (Signal.KILL.number() - 1);

    /** Long enough for a large process to release its memory. */
    private static final Duration CHECK_INTERVAL = Duration.ofSeconds(5);

    /** Watches a stopping run until it ends, and reports a process that survives SIGKILL, so that commands stop waiting. */
    static void watch(int shim, Future<?> ended, Consumer<String> report) throws InterruptedException {
        Optional<UnkillableProcess> previous = Optional.empty();
        while (!BackgroundTasks.awaitDone(ended, CHECK_INTERVAL)) {
            Optional<UnkillableProcess> found = below(shim);
            if (found.isPresent() && found.equals(previous)) {
                report.accept(found.get().describe());
                return;
            }
            previous = found;
        }
    }

    private static Optional<UnkillableProcess> below(int shim) {
        return ProcessEntry.descendants(shim).stream()
                .map(UnkillableProcess::new)
                .filter(UnkillableProcess::hasKillPending)
                .findFirst();
    }

    private boolean hasKillPending() {
        return KernelFile.read("/proc/" + pid + "/status")
                .lines()
                .filter(line -> line.startsWith("SigPnd:") || line.startsWith("ShdPnd:"))
                .map(line -> line.substring(line.indexOf(':') + 1).strip())
                .anyMatch(mask -> (Long.parseUnsignedLong(mask, 16) & KILL_BIT) != 0);
    }

    private String describe() {
        return "cannot be stopped: PID " + pid + " was killed, but waits for "
                + remotePath().map(Path::toString).orElse("a file system or a device")
                + ", which is not responding. The stop will continue when it responds or is unmounted by force";
    }

    /** Finds an open file on a remote mount. Reading the links in /proc does not access their targets. */
    private Optional<Path> remotePath() {
        Path directory = Path.of("/proc/" + pid);
        try {
            Set<Path> mounts = MountTable.remotePoints();
            List<Path> links = new ArrayList<>(Directories.list(directory.resolve("fd")));
            links.add(directory.resolve("cwd"));
            for (Path link : links) {
                Path target = Files.readSymbolicLink(link);
                if (MountTable.innermost(mounts, target).isPresent()) {
                    return Optional.of(target);
                }
            }
        } catch (IOException goneOrHidden) {
            // The message is still useful without the path.
        }
        return Optional.empty();
    }
}
