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
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/** The store's files, and those that it is recovered from. The latter have a directory, so {@code rm agent.db*} misses them. */
public record StoreFiles(Path store) {
    /** What was set aside may hold secrets that have since been removed, so it does not stay. */
    public static final Duration SET_ASIDE_LIFETIME = Duration.ofDays(7);

    private static final int MAX_SET_ASIDE = 5;

    Path wal() {
        return walOf(store);
    }

    static Path walOf(Path database) {
        return database.resolveSibling(database.getFileName() + "-wal");
    }

    /** A database with its write-ahead log and that log's index. */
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

    /** Never makes the state directory, which may have been deleted on purpose. */
    void createRecovery() throws IOException {
        if (!Files.isDirectory(recovery())) {
            Directories.createAnew(recovery());
        }
    }

    public Path copy() {
        return recovery().resolve("copy.db");
    }

    Path stamp() {
        return recovery().resolve("stamp");
    }

    /** For a repair, or for writing the store again. */
    Path scratch() {
        return recovery().resolve("scratch");
    }

    /** Moves those of the files that exist into a new directory. Empty if none did. */
    public Optional<Path> setAside(List<Path> files) throws IOException {
        List<Path> present = files.stream()
                .filter(file -> Files.exists(file, LinkOption.NOFOLLOW_LINKS))
                .toList();
        if (present.isEmpty()) {
            return Optional.empty();
        }
        Path directory = setAsideDirectory()
                .resolve(DateTimeFormatter.ofPattern("uuuuMMdd-HHmmss.SSS", Locale.ROOT)
                        .withZone(ZoneOffset.UTC)
                        .format(Instant.now()));
        Directories.createPrivate(directory);
        for (Path file : present) {
            Files.move(file, directory.resolve(file.getFileName()), StandardCopyOption.ATOMIC_MOVE);
        }
        return Optional.of(directory);
    }

    /** Removes what was set aside long ago, and all but the latest few. */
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
