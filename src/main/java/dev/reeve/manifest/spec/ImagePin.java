package dev.reeve.manifest.spec;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The image that a name came to.
 *
 * @param id the digest of its configuration, which covers its layers too
 * @param digest of the manifest that its registry served; null for one that was loaded or built
 * @param root names its unpacked files
 * @param volumes the paths that it wants kept
 */
public record ImagePin(String id, @Nullable String digest, String root, List<String> volumes) {}
