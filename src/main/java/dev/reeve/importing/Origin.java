package dev.reeve.importing;

import dev.reeve.manifest.Host;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/**
 * The machine that the source is read on.
 *
 * @param directory the caller's, where the names in messages start
 */
public record Origin(Host host, Listing listing, Path directory, Map<String, String> environment, String hostName) {
    public interface Listing {
        /** What a folder holds, by name; nothing if it is absent or no folder. */
        List<Path> of(Path folder) throws IOException;
    }

    /** A file's name in messages. */
    public String nameOf(Path file) {
        return (file.startsWith(directory) && !file.equals(directory) ? directory.relativize(file) : file).toString();
    }
}
