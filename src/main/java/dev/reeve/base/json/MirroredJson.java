package dev.reeve.base.json;

import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.Errno;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A {@link StoredJson} file with a backup copy, for files whose loss would make Reeve delete the data that they list.
 * Each write updates the copy, and a missing or damaged file is restored from it. Only one thread may write at a time.
 */
public record MirroredJson<T extends Record>(Path file, int version, Class<T> type) {
    private static final Logger LOG = LoggerFactory.getLogger(MirroredJson.class);

    public Path copy() {
        return file.resolveSibling(file.getFileName() + ".copy");
    }

    /** Returns what {@link #load} would return, without changing any file. */
    public Optional<T> peek() throws IOException {
        try {
            Optional<T> original = StoredJson.read(file, version, type);
            return original.isPresent() ? original : readCopy();
        } catch (DamagedFileException damaged) {
            return Optional.of(readCopy().orElseThrow(() -> damaged));
        }
    }

    /** Reads the copy. Returns empty if it is missing or damaged, which a power cut can cause. */
    public Optional<T> readCopy() throws IOException {
        return StoredJson.readIfIntact(copy(), version, type);
    }

    /** Reads the file. Restores it from the copy if necessary, and updates a missing or outdated copy. */
    public Optional<T> load() throws IOException {
        Optional<T> stored = peek();
        if (stored.isPresent() && StoredJson.readIfIntact(file, version, type).isEmpty()) {
            LOG.warn("{} was missing or damaged, and is restored from its copy", file);
            Directories.replace(file, Files.readString(copy()));
        } else if (stored.isPresent() && !stored.equals(readCopy())) {
            writeCopy(Files.readString(file));
        }
        return stored;
    }

    /** Writes the file and its copy. Only the file is synced to disk. */
    public void write(T value) throws IOException {
        String text = Json.write(value);
        Directories.replace(file, text);
        writeCopy(text);
    }

    /** Deletes the copy if it cannot be updated, because an outdated copy is worse than none. */
    private void writeCopy(String text) throws IOException {
        try {
            Directories.replaceUnsynced(copy(), text);
        } catch (IOException failure) {
            LOG.warn("cannot keep a copy of {}: {}", file, Errno.explain(failure));
            Files.deleteIfExists(copy());
        }
    }

    /** Deletes the copy first, so that it cannot restore the file after a crash. */
    public void delete() throws IOException {
        Files.deleteIfExists(copy());
        Directories.deleteAndSync(file);
    }
}
