package dev.reeve.base.linux;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.FileOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.FileAttribute;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.stream.Stream;

/** Creates directories, and replaces, renames and syncs files safely. */
public final class Directories {
    private static final int AT_FDCWD = -100;
    private static final int RENAME_EXCHANGE = 2;
    private static final FileAttribute<?> OWNER_ONLY =
            PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------"));

    private Directories() {}

    /** Creates a directory and any missing parents, accessible only to their owner. */
    public static void createPrivate(Path directory) throws IOException {
        if (!Files.isDirectory(directory)) {
            Files.createDirectories(directory, OWNER_ONLY);
        }
    }

    /** Creates a directory and any missing parents with mode 0755, whatever the umask. */
    public static void createPublic(Path directory) throws IOException {
        if (!Files.isDirectory(directory)) {
            createPublic(requireNonNull(directory.getParent()));
            Files.setAttribute(Files.createDirectories(directory), "unix:mode", 0755);
        }
    }

    /** Creates a private directory. Fails if the name exists, so another user cannot have prepared it. */
    public static void createExclusive(Path directory) throws IOException {
        Files.createDirectory(directory, OWNER_ONLY);
    }

    /** Sets a file's owner and mode. Use it only where no other user can replace the file meanwhile. */
    public static void setOwnerAndMode(Path file, int uid, int gid, int mode) throws IOException {
        Files.setAttribute(file, "unix:mode", mode);
        Files.setAttribute(file, "unix:gid", gid);
        Files.setAttribute(file, "unix:uid", uid);
    }

    /** Lets all users traverse a directory, without letting them list it. */
    public static void allowTraversal(Path directory) throws IOException {
        Files.setAttribute(
                directory, "unix:mode", ((Integer) Files.getAttribute(directory, "unix:mode") & 07777) | 0011);
    }

    /** Resolves the symbolic links in the part of a path that exists. */
    public static Path resolveLinks(Path path) throws IOException {
        return Files.exists(path)
                ? path.toRealPath()
                : resolveLinks(requireNonNull(path.getParent())).resolve(path.getFileName());
    }

    /** Replaces a file atomically, and syncs it to disk. Only one thread may write a given file at a time. */
    public static void replace(Path file, String text) throws IOException {
        replace(file, text, file.resolveSibling(file.getFileName() + ".new"));
    }

    /** Replaces a file atomically without syncing it, so a power cut can leave it outdated or damaged. */
    public static void replaceUnsynced(Path file, String text) throws IOException {
        Path draft = file.resolveSibling(file.getFileName() + ".new");
        try {
            Files.move(Files.writeString(draft, text), file, StandardCopyOption.ATOMIC_MOVE);
        } catch (IOException failure) {
            Files.deleteIfExists(draft);
            throw failure;
        }
    }

    /** Like {@link #replace}, but no other user can ever have opened the new file. */
    public static void replacePrivate(Path file, String text) throws IOException {
        replace(file, text, Files.createTempFile(requireNonNull(file.getParent()), ".", ".new"));
    }

    /** Deletes the temporary files that a crash in {@link #replacePrivate} left behind. */
    public static void deletePrivateTempFiles(Path directory) throws IOException {
        for (Path file : list(directory)) {
            if (file.getFileName().toString().matches("\\.\\d+\\.new")) {
                Files.deleteIfExists(file);
            }
        }
    }

    private static void replace(Path file, String text, Path draft) throws IOException {
        try (FileOutputStream output = new FileOutputStream(draft.toFile())) {
            output.write(text.getBytes(UTF_8));
            output.getFD().sync();
            rename(draft, file);
        } finally {
            Files.deleteIfExists(draft);
        }
    }

    /** Renames a file and syncs the new name to disk. The caller must already have synced the contents. */
    public static void rename(Path source, Path target) throws IOException {
        Files.move(source, target, StandardCopyOption.ATOMIC_MOVE);
        try {
            sync(requireNonNull(target.toAbsolutePath().getParent()));
        } catch (ErrnoException failure) {
            // EINVAL means that the file system cannot sync directories, which is true of some network file systems.
            if (failure.errno() != Errno.EINVAL) {
                throw failure;
            }
        }
    }

    /** Deletes a file and syncs its directory, so that a power cut cannot bring it back. */
    public static void deleteAndSync(Path file) throws IOException {
        if (Files.deleteIfExists(file)) {
            sync(requireNonNull(file.getParent()));
        }
    }

    /** Swaps the names of two directories atomically. */
    public static void exchange(Path one, Path other) throws IOException {
        Libc.call("renameat2", AT_FDCWD, one, AT_FDCWD, other, RENAME_EXCHANGE);
    }

    public static void sync(Path directory) throws IOException {
        call("fsync", directory);
    }

    /** Syncs the whole file system that contains a directory, which is faster than syncing many files. */
    public static void syncFileSystem(Path directory) throws IOException {
        call("syncfs", directory);
    }

    private static void call(String function, Path directory) throws IOException {
        try (Descriptor open = Descriptor.open(directory, 0)) {
            Libc.call(function, open.number());
        }
    }

    /** Returns a directory's entries sorted by name, or none if it does not exist. */
    public static List<Path> list(Path directory) throws IOException {
        try (Stream<Path> entries = Files.list(directory)) {
            return entries.sorted().toList();
        } catch (NoSuchFileException absent) {
            return List.of();
        } catch (UncheckedIOException failure) {
            throw requireNonNull(failure.getCause());
        }
    }

    /** Removes a directory of files. It does not follow links or recurse, so it cannot cross into a mount. */
    public static void removeFlat(Path directory) throws IOException {
        if (Files.isDirectory(directory, LinkOption.NOFOLLOW_LINKS)) {
            for (Path entry : list(directory)) {
                Files.deleteIfExists(entry);
            }
        }
        Files.deleteIfExists(directory);
    }
}
