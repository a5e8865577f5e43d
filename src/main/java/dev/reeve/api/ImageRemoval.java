package dev.reeve.api;

import java.util.List;

/**
 * The result of removing images.
 *
 * @param kept the unused images that were kept because no registry has them
 * @param buildCache whether Buildah's cache was removed too
 */
public record ImageRemoval(List<String> removed, long freedBytes, List<String> kept, boolean buildCache) {
    public ImageRemoval(List<String> removed, long freedBytes) {
        this(removed, freedBytes, List.of(), false);
    }
}
