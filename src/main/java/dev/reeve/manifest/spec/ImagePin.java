package dev.reeve.manifest.spec;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.base.value.Port;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The image that a name resolved to.
 *
 * @param id the digest of its configuration, which covers its layers too
 * @param digest of the manifest that its registry served; null for one that was loaded or built
 * @param root the name of the directory with its unpacked files
 * @param volumes the paths that the image declares as volumes
 * @param ports the ports that it exposes, in the syntax of {@link Port}
 */
public record ImagePin(String id, @Nullable String digest, String root, List<String> volumes, List<String> ports) {
    public ImagePin {
        // A stored one need not have them.
        ports = requireNonNullElse(ports, List.of());
    }
}
