package dev.reeve.host.volume;

import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.linux.BackgroundTasks;
import dev.reeve.base.linux.OpenDirectory;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * The data of a volume or a snapshot, while it is read. Whatever removes or replaces data first renames it, so data
 * that is still in its place after a read was complete throughout.
 */
final class CopySource implements AutoCloseable {
    private final String name;
    private final Path path;
    private final Object identity;

    /** Keeps the inode's number from passing to new data. */
    private final @Nullable OpenDirectory pin;

    /** {@code name} is for messages. */
    CopySource(String name, Path path) throws IOException {
        this.name = name;
        this.path = path;
        this.identity = identityOf(path);
        this.pin = Files.isSymbolicLink(path) ? null : OpenDirectory.top(path);
    }

    private static Object identityOf(Path path) throws IOException {
        return Files.isSymbolicLink(path)
                ? Files.readSymbolicLink(path)
                : Files.getAttribute(path, "unix:ino", LinkOption.NOFOLLOW_LINKS);
    }

    Path path() {
        return path;
    }

    /** Runs a read, and fails if the data went meanwhile. That is then given as the cause of any other failure. */
    <T> T read(BackgroundTasks.Work<T> reading) throws IOException, InterruptedException {
        T result;
        try {
            result = reading.run();
        } catch (IOException failure) {
            expectInPlace();
            throw failure;
        }
        expectInPlace();
        return result;
    }

    void expectInPlace() throws IOException {
        try {
            if (!identity.equals(identityOf(path))) {
                throw gone("replaced");
            }
        } catch (NoSuchFileException removed) {
            throw gone("removed");
        }
    }

    private RefusedException gone(String how) {
        return new RefusedException(
                ErrorCode.CONFLICT, "Nothing was copied, because " + name + " was " + how + " meanwhile.");
    }

    @Override
    public void close() {
        if (pin != null) {
            pin.close();
        }
    }
}
