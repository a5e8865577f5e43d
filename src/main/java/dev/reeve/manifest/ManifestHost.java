package dev.reeve.manifest;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/** What reading a manifest needs from the machine. */
public interface ManifestHost {
    boolean exists(Path file);

    /** The path with the links among its directories resolved. */
    Path canonical(Path file);

    /** At most {@code limit} bytes of a regular file. The exception's message is a reason that the user can read. */
    byte[] read(Path file, int limit) throws IOException;

    /** What the user's catalogue directory holds, by name. */
    List<Path> catalogFiles();

    /** Why a service cannot run as {@code user}; empty if it can. */
    Optional<String> objectionTo(String user);

    /** Hears an estimate of each piece of memory that a parse takes. It may end the parse by throwing. */
    default void charge(long bytes) {}
}
