package dev.reeve.daemon;

import static java.util.Objects.requireNonNull;

import dev.reeve.linux.Folders;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;

/** A daemon is whoever holds {@code lock}. Its PID file is for other tools, and is never the ground for a signal. */
public record DaemonFiles(String name, Path lock, Path pid, Path log) {
    void createFolders() throws IOException {
        for (Path file : List.of(lock, pid, log)) {
            Folders.createPrivate(requireNonNull(file.getParent()));
        }
    }
}
