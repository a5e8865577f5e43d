package dev.reeve.api.request;

import dev.reeve.api.ImageInfo;
import dev.reeve.api.ImageRemoval;
import dev.reeve.manifest.spec.ImageReference;
import dev.reeve.manifest.spec.Platform;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Requests about one machine's images. */
public sealed interface ImageRequest<R> extends Request<R> {
    @Operation(right = Right.READ)
    record ListImages() implements ImageRequest<List<ImageInfo>> {}

    /** {@code environment} is the caller's, and locates their registry logins. */
    @Operation(right = Right.ADMINISTER)
    record PullImage(ImageReference reference, Platform platform, Map<String, String> environment)
            implements ImageRequest<ImageInfo> {}

    /** Loads from a file or directory, or without one from the call's input. */
    @Operation(right = Right.ADMINISTER)
    record LoadImages(@Nullable Path path, @Nullable ImageReference name) implements ImageRequest<List<ImageInfo>> {}

    @Operation(right = Right.ADMINISTER)
    record RemoveImage(String nameOrId) implements ImageRequest<ImageRemoval> {}

    /** Named images that were loaded or built are removed only with {@code alsoLocal}. */
    @Operation(right = Right.ADMINISTER)
    record PruneImages(boolean alsoLocal) implements ImageRequest<ImageRemoval> {}
}
