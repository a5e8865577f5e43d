package dev.reeve.manifest;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What the caller said about which project is meant, and how to read it.
 *
 * @param directory where relative paths start, and where the search for a manifest does
 */
public record ManifestOptions(
        Path directory,
        Map<String, String> environment,
        List<String> files,
        List<String> envFiles,
        @Nullable String project,
        List<String> profiles) {}
