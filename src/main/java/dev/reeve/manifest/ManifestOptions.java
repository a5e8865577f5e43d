package dev.reeve.manifest;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The caller's options for reading a project. Relative paths and the search for files start in {@code directory}. */
public record ManifestOptions(
        Path directory,
        Map<String, String> environment,
        List<String> files,
        List<String> envFiles,
        @Nullable String project,
        List<String> profiles) {}
