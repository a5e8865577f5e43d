package dev.reeve.manifest.importing;

import dev.reeve.manifest.ManifestHost;
import dev.reeve.manifest.text.SourceFile;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** The machine on which the source is read. File names in messages are relative to the caller's {@code directory}. */
public record ImportContext(
        ManifestHost host, Listing listing, Path directory, Map<String, String> environment, String hostName) {
    public interface Listing {
        /** Returns a directory's entries, or none if it is not a directory. */
        List<Path> of(Path directory) throws IOException;
    }

    public String nameOf(Path file) {
        return SourceFile.nameOf(file, directory);
    }
}
