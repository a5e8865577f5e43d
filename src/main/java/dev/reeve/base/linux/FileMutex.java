package dev.reeve.base.linux;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;

/** A lock that holds among threads and processes alike. */
public final class FileMutex implements AutoCloseable {
    private static final Map<Path, Semaphore> TURNS = new ConcurrentHashMap<>();

    private final Semaphore turn;
    private final FileChannel file;

    private FileMutex(Semaphore turn, FileChannel file) {
        this.turn = turn;
        this.file = file;
    }

    /** Waits for it. Its file is beside {@code subject}. */
    public static FileMutex on(Path subject) throws IOException, InterruptedException {
        Directories.createPrivate(requireNonNull(subject.getParent()));
        Semaphore turn = TURNS.computeIfAbsent(subject, _ -> new Semaphore(1));
        turn.acquire();
        FileChannel file = null;
        try {
            file = FileChannel.open(
                    subject.resolveSibling("." + subject.getFileName() + ".lock"),
                    StandardOpenOption.CREATE,
                    StandardOpenOption.WRITE);
            file.lock();
            return new FileMutex(turn, file);
        } catch (IOException failure) {
            try (FileChannel _ = file) {
                throw failure;
            } finally {
                turn.release();
            }
        }
    }

    @Override
    public void close() throws IOException {
        try {
            file.close();
        } finally {
            turn.release();
        }
    }
}
