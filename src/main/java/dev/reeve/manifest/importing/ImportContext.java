package dev.reeve.manifest.importing;

import dev.reeve.manifest.ManifestHost;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/**
 * The machine that the source is read on.
 *
 * @param directory the caller's, where the names in messages start
 */
public record ImportContext(
        ManifestHost host, Listing listing, Path directory, Map<String, String> environment, String hostName) {
    public interface Listing {
        /** What a directory holds, by name; nothing if it is absent or no directory. */
        List<Path> of(Path directory) throws IOException;
    }

    /** A file's name in messages. */
    public String nameOf(Path file) {
        return (file.startsWith(directory) && !file.equals(directory) ? directory.relativize(file) : file).toString();
    }
}
