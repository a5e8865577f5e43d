package dev.reeve.agent.store;

import dev.reeve.base.linux.Directories;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A deleted store that a running agent still has open and could not rewrite. It is reached through that agent's
 * descriptors, so open it before the agent stops, and read it afterwards.
 */
public record OpenStoreFiles(
        @Nullable InputStream store, @Nullable InputStream wal) implements Closeable {
    public static final OpenStoreFiles NONE = new OpenStoreFiles(null, null);

    private static final String DELETED = " (deleted)";

    public static OpenStoreFiles of(int pid, StoreFiles files) {
        try {
            Path real = Directories.resolveLinks(files.state())
                    .resolve(files.store().getFileName());
            Optional<Path> store = descriptor(pid, real + DELETED);
            if (store.isEmpty()) {
                return NONE;
            }
            Optional<Path> wal = descriptor(pid, StoreFiles.walOf(real) + DELETED);
            wal = wal.isPresent() ? wal : descriptor(pid, StoreFiles.walOf(real).toString());
            return new OpenStoreFiles(
                    Files.newInputStream(store.get()), wal.isPresent() ? Files.newInputStream(wal.get()) : null);
        } catch (IOException goneOrHidden) {
            return NONE;
        }
    }

    private static Optional<Path> descriptor(int pid, String target) throws IOException {
        return Directories.list(Path.of("/proc/" + pid + "/fd")).stream()
                .filter(link -> leadsTo(link, target))
                .findFirst();
    }

    private static boolean leadsTo(Path link, String target) {
        try {
            return Files.readSymbolicLink(link).toString().equals(target);
        } catch (IOException closedMeanwhile) {
            return false;
        }
    }

    @Override
    public void close() throws IOException {
        try (InputStream _ = store;
                InputStream _ = wal) {
            // Closes both streams, even if closing one fails.
        }
    }
}
