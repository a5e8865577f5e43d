package dev.reeve.base.linux;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.FileOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.stream.Stream;

/** Makes and removes Reeve's own directories. */
public final class Directories {
    private static final int ANYWHERE = -100; // AT_FDCWD
    private static final int RENAME_EXCHANGE = 2;

    private Directories() {}

    /** Makes the directory and any missing parents for their owner alone. */
    public static void createPrivate(Path directory) throws IOException {
        if (!Files.isDirectory(directory)) {
            Files.createDirectories(
                    directory, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
        }
    }

    /** Makes a directory of the user's, and any missing parents, as {@code mkdir} usually would. */
    public static void createOpen(Path directory) throws IOException {
        if (!Files.isDirectory(directory)) {
            createOpen(requireNonNull(directory.getParent()));
            Files.setAttribute(Files.createDirectories(directory), "unix:mode", 0755);
        }
    }

    /** Fails if anything has the name, so that no other user can have prepared it. */
    public static void createAnew(Path directory) throws IOException {
        Files.createDirectory(
                directory, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
    }

    /** Of a file that no other user can replace meanwhile. */
    public static void assign(Path file, int uid, int gid, int mode) throws IOException {
        Files.setAttribute(file, "unix:mode", mode);
        Files.setAttribute(file, "unix:gid", gid);
        Files.setAttribute(file, "unix:uid", uid);
    }

    /** Lets every user reach what they know the name of in a directory, and may open. */
    public static void letAllPass(Path directory) throws IOException {
        Files.setAttribute(
                directory, "unix:mode", ((Integer) Files.getAttribute(directory, "unix:mode") & 07777) | 0011);
    }

    /** The path with the links resolved in as much of it as exists. */
    public static Path real(Path path) throws IOException {
        return Files.exists(path)
                ? path.toRealPath()
                : real(requireNonNull(path.getParent())).resolve(path.getFileName());
    }

    /** A reader finds the old text or the new, and once this returns a power cut leaves the new. One thread writes a file at a time. */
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

    /** The same, for a file that no other user can ever have opened. */
    public static void replaceSecretly(Path file, String text) throws IOException {
        replace(file, text, Files.createTempFile(requireNonNull(file.getParent()), ".", ".new"));
    }

    /** Those that a crash in {@link #replaceSecretly} has left. */
    public static void deleteSecretDrafts(Path directory) throws IOException {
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

    /** Returns once the new name is on disk. What it names must be there already. */
    public static void rename(Path source, Path target) throws IOException {
        Files.move(source, target, StandardCopyOption.ATOMIC_MOVE);
        try {
            sync(requireNonNull(target.toAbsolutePath().getParent()));
        } catch (ErrnoException failure) {
            // That is how a file system says that it syncs no directories, as some on a network do.
            if (failure.errno() != Errno.EINVAL) {
                throw failure;
            }
        }
    }

    /** Returns once a power cut cannot bring it back. */
    public static void deleteForGood(Path file) throws IOException {
        if (Files.deleteIfExists(file)) {
            sync(requireNonNull(file.getParent()));
        }
    }

    /** Gives each of two directories the other's name, at once. */
    public static void exchange(Path one, Path other) throws IOException {
        try (Arena arena = Arena.ofConfined()) {
            Libc.call(
                    "renameat2",
                    ANYWHERE,
                    arena.allocateFrom(one.toString()).address(),
                    ANYWHERE,
                    arena.allocateFrom(other.toString()).address(),
                    RENAME_EXCHANGE);
        }
    }

    /** Returns once the names in a directory are on disk. */
    public static void sync(Path directory) throws IOException {
        call("fsync", directory);
    }

    /** Returns once all is on disk that was written to a directory's file system, which is quicker than file by file. */
    public static void syncFileSystem(Path directory) throws IOException {
        call("syncfs", directory);
    }

    private static void call(String function, Path directory) throws IOException {
        try (Descriptor open = Descriptor.open(directory, 0)) {
            Libc.call(function, open.number());
        }
    }

    /** What a directory holds, by name; nothing if it is absent. */
    public static List<Path> list(Path directory) throws IOException {
        try (Stream<Path> entries = Files.list(directory)) {
            return entries.sorted().toList();
        } catch (NoSuchFileException absent) {
            return List.of();
        } catch (UncheckedIOException failure) {
            throw requireNonNull(failure.getCause());
        }
    }

    /** Removes a directory of files. It follows no link and enters no directory, so it cannot cross a mount below it. */
    public static void removeFlat(Path directory) throws IOException {
        if (Files.isDirectory(directory, LinkOption.NOFOLLOW_LINKS)) {
            for (Path entry : list(directory)) {
                Files.deleteIfExists(entry);
            }
        }
        Files.deleteIfExists(directory);
    }
}
