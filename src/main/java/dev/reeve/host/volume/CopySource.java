package dev.reeve.host.volume;

import dev.reeve.base.concurrent.BackgroundTasks;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.linux.OpenDirectory;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * The data of a volume or snapshot that is being read. Deleting or replacing data always begins with a rename, so if
 * the data is still in place after a read, it was intact throughout.
 *
 * @param name identifies the data in error messages
 * @param pin held open, so that the inode number cannot be reused for new data
 */
record CopySource(
        String name, Path path, Object identity, @Nullable OpenDirectory pin) implements AutoCloseable {
    CopySource(String name, Path path) throws IOException {
        this(name, path, identityOf(path), Files.isSymbolicLink(path) ? null : OpenDirectory.open(path));
    }

    private static Object identityOf(Path path) throws IOException {
        return Files.isSymbolicLink(path)
                ? Files.readSymbolicLink(path)
                : Files.getAttribute(path, "unix:ino", LinkOption.NOFOLLOW_LINKS);
    }

    /** Runs a read, and fails if the data was removed or replaced during it. That error overrides any other. */
    <T> T read(BackgroundTasks.Work<T> reading) throws IOException, InterruptedException {
        T result;
        try {
            result = reading.run();
        } catch (IOException failure) {
            requireInPlace();
            throw failure;
        }
        requireInPlace();
        return result;
    }

    void requireInPlace() throws IOException {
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
                ErrorCode.CONFLICT, "Nothing was copied, because " + name + " was " + how + " during the copy.");
    }

    @Override
    public void close() {
        if (pin != null) {
            pin.close();
        }
    }
}
