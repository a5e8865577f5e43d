package dev.reeve.base.linux;

import static java.util.Objects.requireNonNull;

import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.concurrent.ThreadLocalRandom;

/**
 * A file in a user's directory that appears only when it is complete, and that only its owner can read.
 *
 * <p>A crash leaves nothing behind. The file has no name until it is published. On a file system without {@code
 * O_TMPFILE} it has a temporary name, which a {@link CleanupProcess} removes.
 */
public final class AtomicFile implements AutoCloseable {
    private static final int O_WRONLY = 01;
    private static final int O_CREAT_EXCL = 0100 | 0200;
    private static final int O_NONBLOCK = 04000;
    private static final int O_TMPFILE =
            0x40_0000 | (CurrentProcess.architecture().equals("amd64") ? 0x1_0000 : 0x4000);
    private static final int AT_FDCWD = -100;
    private static final int AT_SYMLINK_FOLLOW = 0x400;
    private static final int LOCK_EX_NB = 2 | 4;

    private final Path path;
    private final CleanupProcess guard;
    private final Descriptor descriptor;

    /** Creates a draft named {@code prefix} plus a number, and removes drafts that a power cut left behind. */
    public AtomicFile(Path shim, Path directory, String prefix) throws IOException {
        removeAbandoned(directory, prefix);
        path = directory.resolve(
                prefix + Long.toUnsignedString(ThreadLocalRandom.current().nextLong()));
        guard = CleanupProcess.removing(shim, path);
        try {
            descriptor = create(path);
        } catch (ErrnoException failure) {
            guard.close();
            throw new FileSystemException(directory.toString(), null, Errno.describe(failure.errno()));
        }
        Libc.callUnchecked("flock", descriptor.number(), LOCK_EX_NB);
    }

    private static Descriptor create(Path path) throws ErrnoException {
        try {
            return Descriptor.open(requireNonNull(path.getParent()), O_WRONLY | O_TMPFILE);
        } catch (ErrnoException unsupported) {
            return Descriptor.open(path, O_WRONLY | O_CREAT_EXCL);
        }
    }

    /** Removes the drafts that are not locked. A draft is locked while it is being written. */
    private static void removeAbandoned(Path directory, String prefix) {
        try (DirectoryStream<Path> drafts = Files.newDirectoryStream(directory, prefix + "[0-9]*")) {
            for (Path draft : drafts) {
                if (draft.getFileName().toString().substring(prefix.length()).matches("\\d+")) {
                    removeUnlessLocked(draft);
                }
            }
        } catch (IOException | DirectoryIteratorException unreadable) {
            // A directory can be writable without being readable.
        }
    }

    private static void removeUnlessLocked(Path draft) {
        try {
            if (Files.isRegularFile(draft, LinkOption.NOFOLLOW_LINKS)
                    && Files.getAttribute(draft, "unix:uid").equals(CurrentProcess.uid())) {
                try (Descriptor file = Descriptor.open(draft, O_WRONLY | O_NONBLOCK)) {
                    Libc.call("flock", file.number(), LOCK_EX_NB);
                    Files.delete(draft);
                }
            }
        } catch (IOException lockedOrGone) {
            // The draft is in use, or is already gone.
        }
    }

    public OutputStream output() throws IOException {
        return new FileOutputStream(descriptor.path().toFile(), true);
    }

    public void sync() throws IOException {
        Libc.call("fsync", descriptor.number());
    }

    /** Renames the draft to {@code target} in the same directory, replacing any existing file. */
    public void publish(Path target) throws IOException {
        if (Files.notExists(path, LinkOption.NOFOLLOW_LINKS)) {
            Libc.call("linkat", AT_FDCWD, descriptor.path(), AT_FDCWD, path, AT_SYMLINK_FOLLOW);
        }
        Directories.rename(path, target);
    }

    @Override
    public void close() {
        descriptor.close();
        guard.close();
    }
}
