package dev.reeve.base.json;

import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.Errno;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A {@link StoredJson} file whose loss would have Reeve sweep what it names. Each write renews a copy beside it, from
 * which it is put back if it is missing or damaged. One thread writes it at a time.
 */
public record MirroredJson<T extends Record>(Path file, int version, Class<T> type) {
    private static final Logger LOG = LoggerFactory.getLogger(MirroredJson.class);

    public Path copy() {
        return file.resolveSibling(file.getFileName() + ".copy");
    }

    /** What {@link #load} would return. It changes nothing. */
    public Optional<T> peek() throws IOException {
        try {
            Optional<T> own = StoredJson.read(file, version, type);
            return own.isPresent() ? own : readCopy();
        } catch (DamagedFileException damaged) {
            return Optional.of(readCopy().orElseThrow(() -> damaged));
        }
    }

    /** Empty if there is none, or if it is damaged, as a power cut may leave it. */
    public Optional<T> readCopy() throws IOException {
        try {
            return StoredJson.read(copy(), version, type);
        } catch (DamagedFileException torn) {
            return Optional.empty();
        }
    }

    /** Puts the file back if it has to, and gives one its copy that has none. */
    public Optional<T> load() throws IOException {
        Optional<T> stored = peek();
        if (stored.isPresent() && !isSound()) {
            LOG.warn("{} was missing or damaged, and is restored from its copy", file);
            Directories.replace(file, Files.readString(copy()));
        } else if (stored.isPresent() && !stored.equals(readCopy())) {
            writeCopy(Files.readString(file));
        }
        return stored;
    }

    private boolean isSound() throws IOException {
        try {
            return StoredJson.read(file, version, type).isPresent();
        } catch (DamagedFileException damaged) {
            return false;
        }
    }

    /** Returns once the file is on disk. The copy does not wait for the disk. */
    public void write(T value) throws IOException {
        String text = Json.write(value);
        Directories.replace(file, text);
        writeCopy(text);
    }

    /** No copy is better than an outdated one. */
    private void writeCopy(String text) throws IOException {
try { Directories.replaceUnsynced(copy(), text);
        } catch (IOException failure) {
            LOG.warn("cannot keep a copy of {}: {}", file, Errno.explain(failure));
            
            Files.deleteIfExists(copy());
        }
    }

    /** The copy goes first, or it would bring the file back. */
    public void delete() throws IOException {
        Files.deleteIfExists(copy());
        Directories.deleteForGood(file);
    }
}
