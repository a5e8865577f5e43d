package dev.reeve.base.linux;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;

/** A raw file descriptor, for operations that Java's file API does not offer. */
public record Descriptor(int number) implements AutoCloseable {
    private static final int O_PATH = 0x20_0000;
    private static final int O_CLOEXEC = 0x8_0000;

    /** If the flags create a file, only its owner can read it. */
    static Descriptor open(Path file, int flags) throws ErrnoException {
        try (Arena arena = Arena.ofConfined()) {
            return new Descriptor(
                    Libc.call("open", arena.allocateFrom(file.toString()).address(), flags | O_CLOEXEC, 0600));
        }
    }

    static Descriptor openPath(Path file) throws ErrnoException {
        return open(file, O_PATH);
    }

    /** Returns a short path, through {@code /proc}, to the open file. */
    Path path() {
        return Path.of("/proc/self/fd/" + number);
    }

    /** Writes a short text in one call. */
    public void write(String text) throws ErrnoException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment bytes = arena.allocateFrom(text);
            Libc.call("write", number, bytes.address(), bytes.byteSize() - 1);
        }
    }

    @Override
    public void close() {
        Libc.callUnchecked("close", number);
    }
}
