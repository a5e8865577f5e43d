package dev.reeve.base.linux;

import static dev.reeve.base.linux.Descriptor.O_CLOEXEC;
import static dev.reeve.base.linux.Descriptor.O_PATH;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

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
        long[] how = {O_PATH | O_CLOEXEC, 0, RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
        for (int races = 0; ; races++) {
            try {
                int opened = Libc.call("syscall", OPENAT2, number(), raw(path), how, how.length * Long.BYTES);
                return new OpenDirectory(new Descriptor(opened));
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
        try {
            MemorySegment statx = Libc.struct(256);
            Libc.call("syscall", STATX, number(), raw(name), AT_SYMLINK_NOFOLLOW, 1, statx);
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
        MemorySegment buffer = Libc.struct(BUFFER_BYTES);
        try (Descriptor listing = Descriptor.open(descriptor.path(), 0)) {
            int length;
            while ((length = Libc.call("syscall", GETDENTS64, listing.number(), buffer, BUFFER_BYTES)) > 0) {
                for (long at = 0; at < length; at += buffer.get(ValueLayout.JAVA_SHORT, at + DIRENT_LENGTH_OFFSET)) {
                    names.add(buffer.getString(at + DIRENT_NAME_OFFSET, ISO_8859_1));
                }
            }
        }
        names.removeAll(List.of(".", ".."));
        return names;
    }

    public String linkText(String name) throws ErrnoException {
        byte[] text = new byte[PATH_BYTES];
        int length = Libc.call("readlinkat", number(), raw(name), text, text.length);
        return new String(text, 0, length, ISO_8859_1);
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
            Libc.call("unlinkat", number(), raw(name), type == DIRECTORY ? AT_REMOVEDIR : 0);
        }
    }

    public void makeDirectory(String name) throws ErrnoException {
        Libc.call("mkdirat", number(), raw(name), 0700);
    }

    public void makeFile(String name, Contents contents) throws IOException {
        int created = Libc.call("openat", number(), raw(name), O_NEW_FOR_WRITING | O_CLOEXEC, 0600);
        try (Descriptor file = new Descriptor(created)) {
            contents.writeTo(file.path());
        }
    }

    /** Writes a new file. The path refers to an open descriptor, and is valid only during the call. */
    public interface Contents {
        void writeTo(Path file) throws IOException;
    }

    /** Creates a device node or a FIFO. */
    public void makeNode(String name, int type, long major, long minor) throws ErrnoException {
        long device = (minor & 0xff) | major << 8 | (minor & ~0xffL) << 12;
        Libc.call("syscall", MKNODAT, number(), raw(name), type, device);
    }

    public void makeLink(String name, String text) throws ErrnoException {
        Libc.call("symlinkat", raw(text), number(), raw(name));
    }

    public void makeHardLink(String name, OpenDirectory source, String sourceName) throws ErrnoException {
        Libc.call("linkat", source.number(), raw(sourceName), number(), raw(name), 0);
    }

    public void setOwner(String name, long uid, long gid) throws ErrnoException {
        Libc.call("fchownat", number(), raw(name), uid, gid, AT_SYMLINK_NOFOLLOW);
    }

    /** Unlike the other methods, this one follows a symbolic link, so the name must not be one. */
    public void setMode(String name, int mode) throws ErrnoException {
        Libc.call("fchmodat", number(), raw(name), mode, 0);
    }

    public void setTime(String name, Instant time) throws ErrnoException {
        long[] accessedAndModified = {time.getEpochSecond(), time.getNano(), time.getEpochSecond(), time.getNano()};
        Libc.call("utimensat", number(), raw(name), accessedAndModified, AT_SYMLINK_NOFOLLOW);
    }

    public void setAttribute(String name, String key, String value) throws ErrnoException {
        Libc.call("lsetxattr", entryPath(name), raw(key), raw(value), value.length(), 0);
    }

    /** Removes all extended attributes that can be removed. Those of a security module remain. */
    public void clearAttributes(String name) {
        byte[] keys = new byte[BUFFER_BYTES];
        int length = (int) Libc.callUnchecked("llistxattr", entryPath(name), keys, keys.length);
        if (length > 0) {
            for (String key : new String(keys, 0, length, ISO_8859_1).split("\0", 0)) {
                Libc.callUnchecked("lremovexattr", entryPath(name), raw(key));
            }
        }
    }

    private byte[] entryPath(String name) {
        return raw(descriptor.path() + "/" + name);
    }

    private static byte[] raw(String text) {
        return (text + "\0").getBytes(ISO_8859_1);
    }

    private int number() {
        return descriptor.number();
    }

    @Override
    public void close() {
        descriptor.close();
    }
}
