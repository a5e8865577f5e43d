package dev.reeve.base.linux;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.LongStream;

/**
 * An open directory inside a tree that no path can escape. Names and paths are raw bytes, one per character, because a
 * file name need not be valid text. Methods that take a name do not follow symbolic links.
 */
public final class OpenDirectory implements AutoCloseable {
    public static final int DIRECTORY = 0040000;
    public static final int LINK = 0120000;

    private static final int OPENAT2 = 437;
    private static final int STATX = CurrentProcess.architecture().equals("amd64") ? 332 : 291;
    private static final int GETDENTS64 = CurrentProcess.architecture().equals("amd64") ? 217 : 61;
    private static final int MKNODAT = CurrentProcess.architecture().equals("amd64") ? 259 : 33;
    private static final int O_PATH = 0x20_0000;
    private static final int O_CLOEXEC = 0x8_0000;
    private static final int O_NEW_FOR_WRITING = 01 | 0100 | 0200;
    private static final int RESOLVE_IN_ROOT = 0x10;
    private static final int RESOLVE_NO_MAGICLINKS = 0x02;
    private static final int AT_SYMLINK_NOFOLLOW = 0x100;
    private static final int AT_REMOVEDIR = 0x200;
    private static final int EAGAIN = 11;
    private static final int MAX_RACES = 1000;
    private static final int TYPE_BITS = 0170000;
    private static final int STATX_MODE_OFFSET = 28;
    private static final int DIRENT_LENGTH_OFFSET = 16;
    private static final int DIRENT_NAME_OFFSET = 19;
    private static final int BUFFER_BYTES = 64 << 10;
    private static final int PATH_BYTES = 4096;

    private final Descriptor descriptor;

    private OpenDirectory(Descriptor descriptor) {
        this.descriptor = descriptor;
    }

    public static OpenDirectory open(Path directory) throws IOException {
        return new OpenDirectory(Descriptor.openPath(directory));
    }

    /** Resolves a path with {@code top} as the root, if the path exists. The tree must not change meanwhile. */
    public static Optional<Path> locate(Path top, String path) throws IOException {
        try (OpenDirectory root = open(top);
                OpenDirectory found = root.openInRoot(new String(path.getBytes(UTF_8), ISO_8859_1))) {
            return Optional.of(Files.readSymbolicLink(found.descriptor.path()));
        } catch (ErrnoException failure) {
            if (failure.errno() == Errno.ENOENT || failure.errno() == Errno.ENOTDIR) {
                return Optional.empty();
            }
            throw failure;
        }
    }

    /** Opens a path with this directory as the root. The result does not have to be a directory. */
    public OpenDirectory openInRoot(String path) throws ErrnoException {
        for (int races = 0; ; races++) {
            try (Arena arena = Arena.ofConfined()) {
                MemorySegment how = arena.allocateFrom(
                        ValueLayout.JAVA_LONG, O_PATH | O_CLOEXEC, 0, RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS);
                return new OpenDirectory(new Descriptor(
                        Libc.call("syscall", OPENAT2, number(), bytes(arena, path), how.address(), how.byteSize())));
            } catch (ErrnoException failure) {
                // A concurrent rename or mount anywhere on the machine makes the kernel refuse to resolve "..".
                if (failure.errno() != EAGAIN || races == MAX_RACES) {
                    throw failure;
                }
            }
        }
    }

    /** Returns the directory's real path on the host. */
    public String path() throws ErrnoException {
        return linkText(descriptor.path().toString());
    }

    /** Returns the {@code S_IFMT} bits of an entry, such as {@link #DIRECTORY}, or 0 if it does not exist. */
    public int typeOf(String name) throws ErrnoException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment statx = arena.allocate(256, Long.BYTES);
            Libc.call("syscall", STATX, number(), bytes(arena, name), AT_SYMLINK_NOFOLLOW, 1, statx.address());
            return statx.get(ValueLayout.JAVA_SHORT, STATX_MODE_OFFSET) & TYPE_BITS;
        } catch (ErrnoException failure) {
            if (failure.errno() == Errno.ENOENT) {
                return 0;
            }
            throw failure;
        }
    }

    public List<String> names() throws ErrnoException {
        List<String> names = new ArrayList<>();
        try (Arena arena = Arena.ofConfined();
                Descriptor listing = Descriptor.open(descriptor.path(), 0)) {
            MemorySegment buffer = arena.allocate(BUFFER_BYTES, Long.BYTES);
            for (int length;
                    (length = Libc.call("syscall", GETDENTS64, listing.number(), buffer.address(), BUFFER_BYTES))
                            > 0; ) {
                for (long at = 0; at < length; at += buffer.get(ValueLayout.JAVA_SHORT, at + DIRENT_LENGTH_OFFSET)) {
                    names.add(buffer.getString(at + DIRENT_NAME_OFFSET, ISO_8859_1));
                }
            }
        }
        names.removeAll(List.of(".", ".."));
        return names;
    }

    public String linkText(String name) throws ErrnoException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment text = arena.allocate(PATH_BYTES + 1);
            Libc.call("readlinkat", number(), bytes(arena, name), text.address(), PATH_BYTES);
            return text.getString(0, ISO_8859_1);
        }
    }

    /** Removes an entry recursively. Does nothing if it does not exist. */
    public void remove(String name) throws ErrnoException {
        int type = typeOf(name);
        if (type == DIRECTORY) {
            try (OpenDirectory inner = openInRoot(name)) {
                for (String entry : inner.names()) {
                    inner.remove(entry);
                }
            }
        }
        if (type != 0) {
            at("unlinkat", name, type == DIRECTORY ? AT_REMOVEDIR : 0);
        }
    }

    public void makeDirectory(String name) throws ErrnoException {
        at("mkdirat", name, 0700);
    }

    public void makeFile(String name, Contents contents) throws IOException {
        try (Descriptor file = new Descriptor(at("openat", name, O_NEW_FOR_WRITING | O_CLOEXEC, 0600))) {
            contents.writeTo(file.path());
        }
    }

    /** Writes a new file. The path refers to an open descriptor, and is valid only during the call. */
    public interface Contents {
        void writeTo(Path file) throws IOException;
    }

    /** Creates a device node or a FIFO. */
    public void makeNode(String name, int type, long major, long minor) throws ErrnoException {
        try (Arena arena = Arena.ofConfined()) {
            Libc.call(
                    "syscall",
                    MKNODAT,
                    number(),
                    bytes(arena, name),
                    type,
                    (minor & 0xff) | major << 8 | (minor & ~0xffL) << 12);
        }
    }

    public void makeLink(String name, String text) throws ErrnoException {
        try (Arena arena = Arena.ofConfined()) {
            Libc.call("symlinkat", bytes(arena, text), number(), bytes(arena, name));
        }
    }

    public void makeHardLink(String name, OpenDirectory source, String sourceName) throws ErrnoException {
        try (Arena arena = Arena.ofConfined()) {
            Libc.call("linkat", source.number(), bytes(arena, sourceName), number(), bytes(arena, name), 0);
        }
    }

    public void setOwner(String name, long uid, long gid) throws ErrnoException {
        at("fchownat", name, uid, gid, AT_SYMLINK_NOFOLLOW);
    }

    /** Unlike the other methods, this one follows a symbolic link, so the name must not be one. */
    public void setMode(String name, int mode) throws ErrnoException {
        at("fchmodat", name, mode, 0);
    }

    public void setTime(String name, Instant time) throws ErrnoException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment both = arena.allocateFrom(
                    ValueLayout.JAVA_LONG,
                    time.getEpochSecond(),
                    time.getNano(),
                    time.getEpochSecond(),
                    time.getNano());
            at("utimensat", name, both.address(), AT_SYMLINK_NOFOLLOW);
        }
    }

    public void setAttribute(String name, String key, String value) throws ErrnoException {
        try (Arena arena = Arena.ofConfined()) {
            Libc.call("lsetxattr", entryPath(arena, name), bytes(arena, key), bytes(arena, value), value.length(), 0);
        }
    }

    /** Removes all extended attributes that can be removed. Those of a security module remain. */
    public void clearAttributes(String name) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment keys = arena.allocate(BUFFER_BYTES);
            long length = Libc.callUnchecked("llistxattr", entryPath(arena, name), keys.address(), BUFFER_BYTES);
            for (long at = 0; at < length; at += keys.getString(at, ISO_8859_1).length() + 1) {
                Libc.callUnchecked("lremovexattr", entryPath(arena, name), keys.address() + at);
            }
        }
    }

    private int at(String function, String name, long... more) throws ErrnoException {
        try (Arena arena = Arena.ofConfined()) {
            return Libc.call(
                    function,
                    LongStream.concat(LongStream.of(number(), bytes(arena, name)), LongStream.of(more))
                            .toArray());
        }
    }

    private long entryPath(Arena arena, String name) {
        return bytes(arena, descriptor.path() + "/" + name);
    }

    private static long bytes(Arena arena, String text) {
        return arena.allocateFrom(text, ISO_8859_1).address();
    }

    private int number() {
        return descriptor.number();
    }

    @Override
    public void close() {
        descriptor.close();
    }
}
