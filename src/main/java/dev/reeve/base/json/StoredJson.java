package dev.reeve.base.json;

import java.io.IOException;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Optional;
import tools.jackson.core.JacksonException;

/** Reads a JSON state file whose top-level object has a {@code version}. */
public final class StoredJson {
    private record Versioned(int version) {}

    private StoredJson() {}

    /** Returns empty if the file is missing. Refuses a format newer than {@code known}, without changing the file. */
    public static <T extends Record> Optional<T> read(Path file, int known, Class<T> type) throws IOException {
        try {
            String text = Files.readString(file);
            Versioned head = Json.read(text, Versioned.class);
            if (head == null) {
                throw new DamagedFileException(file, "it does not contain a JSON object", null);
            }
            refuseNewer(file, head.version(), known);
            T stored = Json.read(text, type);
            if (!NullnessValidator.hasRequiredComponents(stored)) {
                throw new DamagedFileException(file, "a required field is missing", null);
            }
            return Optional.of(stored);
        } catch (NoSuchFileException none) {
            return Optional.empty();
        } catch (JacksonException damaged) {
            throw new DamagedFileException(file, damaged.getOriginalMessage(), damaged);
        } catch (CharacterCodingException damaged) {
            throw new DamagedFileException(file, "it is not text", damaged);
        }
    }

    /** Like {@link #read}, but also returns empty if the file is damaged. */
    public static <T extends Record> Optional<T> readIfIntact(Path file, int known, Class<T> type) throws IOException {
        try {
            return read(file, known, type);
        } catch (DamagedFileException damaged) {
            return Optional.empty();
        }
    }

    public static void refuseNewer(Path file, int version, int known) throws IOException {
        if (version > known) {
            throw new IOException(file + " has format " + version + ", from a newer Reeve; this one reads up to "
                    + known + ". Use the newer version");
        }
    }
}
