package dev.reeve.base.linux;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.file.Path;

/** A raw file descriptor, for operations that Java's file API does not offer. */
public record Descriptor(int number) implements AutoCloseable {
    static final int O_PATH = 0x20_0000;
    static final int O_CLOEXEC = 0x8_0000;

    /** If the flags create a file, only its owner can read it. */
    static Descriptor open(Path file, int flags) throws ErrnoException {
        return new Descriptor(Libc.call("open", file, flags | O_CLOEXEC, 0600));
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
        Libc.call("write", number, text, text.getBytes(UTF_8).length);
    }

    @Override
    public void close() {
        Libc.callUnchecked("close", number);
    }
}
