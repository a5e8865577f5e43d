package dev.reeve.host.daemon;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.FileLocks;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;

/**
 * Detects whether this process belongs to one of a home's services, sessions or probes. If so, any process that it
 * starts would end with that run. Runs of other homes do not count: an agent that a CI job starts belongs to that job.
 */
final class EnclosingRun {
    private EnclosingRun() {}

    /** Needs several checks: a run may lack a cgroup, variables can be cleared, a PID namespace hides ancestors. */
    static boolean exists(ReeveHome home, Map<String, String> environment) throws IOException {
        if (contents(Path.of("/proc/self/cgroup")).contains("/reeve-" + home.hash() + "/")) {
            return true;
        }
        Set<Long> ancestors = ancestors();
        if (isAmong(ancestors, FileLocks.holder(home.daemon("agent").lock()))) {
            return true;
        }
        String token = environment.get("REEVE_RUN_ID");
        for (Path instance : Directories.list(home.state().resolve("instances"))) {
            Path record = instance.resolve("record");
            OptionalInt shim = FileLocks.holder(record);
            if (isAmong(ancestors, shim)
                    || (shim.isPresent() && token != null && contents(record).contains("\0token=" + token + "\0"))) {
                return true;
            }
        }
        return false;
    }

    private static Set<Long> ancestors() {
        Set<Long> found = new HashSet<>();
        Optional<ProcessHandle> next = ProcessHandle.current().parent();
        while (next.isPresent() && found.add(next.get().pid())) {
            next = next.get().parent();
        }
        return found;
    }

    private static boolean isAmong(Set<Long> pids, OptionalInt pid) {
        return pid.isPresent() && pids.contains((long) pid.getAsInt());
    }

    private static String contents(Path file) throws IOException {
        try {
            return Files.readString(file, ISO_8859_1);
        } catch (NoSuchFileException absent) {
            return "";
        }
    }
}
