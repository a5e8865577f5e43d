package dev.reeve.base.linux;

import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.OptionalInt;

/** Asks the kernel who holds a POSIX lock. Unlike a PID in a file, the answer cannot be stale. */
public final class FileLocks {
    private static final int F_GETLK = 5;
    private static final short F_WRLCK = 1;
    private static final short F_UNLCK = 2;
    private static final int FLOCK_BYTES = 32;
    private static final int PID_OFFSET = 24;

    private FileLocks() {}

    /**
     * Returns the holder's PID, which is 0 if the holder is in a PID namespace that is not visible. Never call it for a
     * lock that this process holds, because closing any descriptor for the file would release the lock.
     */
    public static OptionalInt holder(Path file) throws IOException {
        if (Files.notExists(file)) {
            return OptionalInt.empty();
        }
        try (Descriptor descriptor = Descriptor.open(file, 0)) {
            MemorySegment lock = Libc.struct(FLOCK_BYTES);
            lock.set(ValueLayout.JAVA_SHORT, 0, F_WRLCK);
            Libc.call("fcntl", descriptor.number(), F_GETLK, lock);
            return lock.get(ValueLayout.JAVA_SHORT, 0) == F_UNLCK
                    ? OptionalInt.empty()
                    : OptionalInt.of(lock.get(ValueLayout.JAVA_INT, PID_OFFSET));
        } catch (ErrnoException failure) {
            throw new FileSystemException(file.toString(), null, Errno.describe(failure.errno()));
        }
    }
}
