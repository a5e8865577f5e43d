package dev.reeve.host.daemon;

import static java.util.Objects.requireNonNull;

import dev.reeve.base.linux.Directories;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/**
 * The files of a daemon. The daemon is the process that holds {@code lock}. The PID file is never used to send a
 * signal: its contents are for other tools, and a leftover file distinguishes a crash from a stop.
 */
public record DaemonFiles(String name, Path lock, Path pid, Path log) {
    /** The lock that a process holds while it starts or stops the daemon. */
    Path controlLock() {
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

    /** Writes an empty PID file, which still marks a crash and fits on a full disk. Returns false on failure. */
    boolean leaveEmptyPidFile() {
        try {
            Files.write(pid, new byte[0]);
            return true;
        } catch (IOException noInode) {
            return false;
        }
    }
}
