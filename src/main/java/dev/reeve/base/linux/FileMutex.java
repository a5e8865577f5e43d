package dev.reeve.base.linux;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;

/** A lock that excludes both other threads and other processes. */
public final class FileMutex implements AutoCloseable {
    private static final Map<Path, Semaphore> THREAD_LOCKS = new ConcurrentHashMap<>();

    private final Semaphore threadLock;
    private final FileChannel file;

    private FileMutex(Semaphore threadLock, FileChannel file) {
        this.threadLock = threadLock;
        this.file = file;
    }

    /** Waits for the lock on {@code subject}. The lock file is in the same directory. */
    public static FileMutex on(Path subject) throws IOException, InterruptedException {
        Directories.createPrivate(requireNonNull(subject.getParent()));
        Semaphore threadLock = THREAD_LOCKS.computeIfAbsent(subject, _ -> new Semaphore(1));
        threadLock.acquire();
        FileChannel file = null;
        try {
            Path lockFile = subject.resolveSibling("." + subject.getFileName() + ".lock");
            file = FileChannel.open(lockFile, StandardOpenOption.CREATE, StandardOpenOption.WRITE);
            file.lock();
            return new FileMutex(threadLock, file);
        } catch (IOException failure) {
            try (FileChannel _ = file) {
                throw failure;
            } finally {
                threadLock.release();
            }
        }
    }

    @Override
    public void close() throws IOException {
        try {
            file.close();
        } finally {
            threadLock.release();
        }
    }
}
