package dev.reeve.api;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What a status says of a container.
 *
 * @param digest of the manifest that it is pinned to; null for an image that came from no registry
 * @param addresses by network
 * @param ports those that are published, each with the host's port that it came to
 */
public record ContainerStatus(
        String image,
        String imageId,
        @Nullable String digest,
        Map<String, String> addresses,
        List<String> ports,
        Map<String, String> labels) {}
