package dev.reeve.agent.store;

import static java.util.Objects.requireNonNull;

import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.FileTrees;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/** The paths of the store and its recovery files, which are in a subdirectory that {@code rm agent.db*} misses. */
public record StoreFiles(Path store) {
    /** Files that were set aside expire, because they can contain secrets that have since been removed. */
    public static final Duration SET_ASIDE_LIFETIME = Duration.ofDays(7);

    private static final int MAX_SET_ASIDE = 5;

    Path wal() {
        return walOf(store);
    }

    static Path walOf(Path database) {
        return database.resolveSibling(database.getFileName() + "-wal");
    }

    /** Returns the paths of a database, its write-ahead log and the log's index. */
    static List<Path> partsOf(Path database) {
        return List.of(database, walOf(database), database.resolveSibling(database.getFileName() + "-shm"));
    }

    static void delete(Path database) throws IOException {
        for (Path part : partsOf(database)) {
            Files.deleteIfExists(part);
        }
    }

    Path state() {
        return requireNonNull(store.getParent());
    }

    Path recovery() {
        return store.resolveSibling("recovery");
    }

    /** Creates the recovery directory, but never the state directory, which may have been deleted on purpose. */
    void createRecovery() throws IOException {
        if (!Files.isDirectory(recovery())) {
            Directories.createExclusive(recovery());
        }
    }

    public Path copy() {
        return recovery().resolve("copy.db");
    }

    Path stamp() {
        return recovery().resolve("stamp");
    }

    /** Returns the working directory for repairing or rewriting the store. */
    Path scratch() {
        return recovery().resolve("scratch");
    }

    /** Moves the files that exist into a new directory and returns it. Returns empty if none of them exists. */
    public Optional<Path> setAside(List<Path> files) throws IOException {
        List<Path> present = files.stream()
                .filter(file -> Files.exists(file, LinkOption.NOFOLLOW_LINKS))
                .toList();
        if (present.isEmpty()) {
            return Optional.empty();
        }
        DateTimeFormatter format = DateTimeFormatter.ofPattern("uuuuMMdd-HHmmss.SSS", Locale.ROOT);
        Path directory =
                setAsideDirectory().resolve(LocalDateTime.now(ZoneOffset.UTC).format(format));
        Directories.createPrivate(directory);
        for (Path file : present) {
            Files.move(file, directory.resolve(file.getFileName()), StandardCopyOption.ATOMIC_MOVE);
        }
        return Optional.of(directory);
    }

    /** Removes expired set-aside directories, and all but the newest few. */
    void expireSetAside(Instant now) throws IOException {
        List<Path> newestFirst = Directories.list(setAsideDirectory()).reversed();
        for (int i = 0; i < newestFirst.size(); i++) {
            Instant made = Files.getLastModifiedTime(newestFirst.get(i)).toInstant();
            if (i >= MAX_SET_ASIDE || made.plus(SET_ASIDE_LIFETIME).isBefore(now)) {
                FileTrees.remove(newestFirst.get(i));
            }
        }
    }

    private Path setAsideDirectory() {
        return recovery().resolve("set-aside");
    }
}
