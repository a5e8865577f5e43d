package dev.reeve.manifest;

import dev.reeve.manifest.text.Problems;
import dev.reeve.manifest.text.SourceFile;
import dev.reeve.manifest.text.SourcePosition;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What reading a manifest needs from the machine. */
public interface ManifestHost {
    boolean exists(Path file);

    /** The path with the links among its directories resolved. */
    Path canonical(Path file);

    /** At most {@code limit} bytes of a regular file. The exception's message is a reason that the user can read. */
    byte[] read(Path file, int limit) throws IOException;

    /** Reads a source file. Empty after a failure, which is reported at {@code namedAt} with its {@code name}. */
    default Optional<byte[]> readSource(Path file, String name, @Nullable SourcePosition namedAt, Problems problems) {
        try {
            return Optional.of(read(file, SourceFile.MAX_BYTES + 1));
        } catch (IOException unreadable) {
            problems.error(namedAt, "Cannot read " + name + ": " + unreadable.getMessage() + ".");
            return Optional.empty();
        }
    }

    /** The files in the user's catalogue directory, sorted by name. */
    List<Path> catalogFiles();

    /** Why a service cannot run as {@code user}; empty if it can. */
    Optional<String> checkUser(String user);

    /** Receives an estimate of each allocation during parsing. It may stop the parsing by throwing. */
    default void charge(long bytes) {}
}
