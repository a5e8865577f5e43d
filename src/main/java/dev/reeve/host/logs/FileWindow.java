package dev.reeve.host.logs;

import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** Reads an append-only file through a buffer, so that small sequential reads need few system calls. */
final class FileWindow implements Closeable {
    private final FileChannel file;
    private final int capacity;
    private ByteBuffer window = ByteBuffer.allocate(0);
    private long start;

    private FileWindow(FileChannel file, int capacity) {
        this.file = file;
        this.capacity = capacity;
    }

    /** Returns null if the file does not exist. */
    static @Nullable FileWindow open(Path path, int capacity) throws IOException {
        try {
            return new FileWindow(FileChannel.open(path), capacity);
        } catch (NoSuchFileException absent) {
            return null;
        }
    }

    long size() throws IOException {
        return file.size();
    }

    /** Returns up to {@code wanted} bytes, limited only by the capacity and the end of the file. */
    ByteBuffer read(long offset, long wanted) throws IOException {
        int length = (int) Math.min(wanted, capacity);
        if (offset < start || offset + length > start + window.limit()) {
            ReadThrottle.pace();
            start = offset;
            window = ByteBuffer.allocate(Math.clamp(file.size() - offset, 0, capacity));
            int count = 0;
            while (window.hasRemaining() && count >= 0) {
                count = file.read(window, offset + window.position());
            }
            window.flip();
        }
        int from = (int) (offset - start);
        return window.slice(from, Math.min(length, window.limit() - from));
    }

    @Override
    public void close() throws IOException {
        file.close();
    }
}
