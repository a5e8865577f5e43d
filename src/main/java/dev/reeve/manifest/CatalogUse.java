package dev.reeve.manifest;

import dev.reeve.manifest.spec.ConfigFile;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What a service took from the catalogue. {@code config} has the user's settings, as maps, lists and scalars. */
public record CatalogUse(
        String entry,
        Map<String, @Nullable Object> config,
        @Nullable ConfigFile file) {}
