package dev.reeve.host.daemon;

import static java.util.Objects.requireNonNull;

import dev.reeve.base.linux.Directories;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/**
 * A daemon is whoever holds {@code lock}. Its PID file is never the ground for a signal: the number is for other tools,
 * and a file that outlasts its daemon tells a crash from a stop.
 */
public record DaemonFiles(String name, Path lock, Path pid, Path log) {
    /** Held by whoever starts or stops the daemon. */
    Path turnLock() {
        return lock.resolveSibling(name + ".control.lock");
    }

    public Path keeperLock() {
        return lock.resolveSibling(name + ".keeper.lock");
    }

    Path keeperSocket() {
        return lock.resolveSibling(name + ".keeper.sock");
    }

    void createDirectories() throws IOException {
        for (Path file : List.of(lock, pid, log)) {
            Directories.createPrivate(requireNonNull(file.getParent()));
        }
    }

    /** An empty PID file still tells of a crash, and fits on a full disk. False if even that cannot be made. */
    boolean leaveEmptyPidFile() {
        try {
            Files.write(pid, new byte[0]);
            return true;
        } catch (IOException noInode) {
            return false;
        }
    }
}
