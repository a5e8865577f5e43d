package dev.reeve.manifest;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The caller's options that select a project and say how to read it.
 *
 * @param directory where relative paths and the search for a manifest start
 */
public record ManifestOptions(
        Path directory,
        Map<String, String> environment,
        List<String> files,
        List<String> envFiles,
        @Nullable String project,
        List<String> profiles) {}
