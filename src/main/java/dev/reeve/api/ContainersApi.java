package dev.reeve.api;

import dev.reeve.host.image.LocalImages;
import dev.reeve.host.network.Networks;
import dev.reeve.manifest.spec.ImageReference;
import dev.reeve.manifest.spec.NetworkSpec;
import dev.reeve.manifest.spec.Platform;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The operations on images and networks. */
public interface ContainersApi {
    List<LocalImages.Info> images() throws IOException, InterruptedException;

    /** {@code environment} is the caller's, by which their logins are found. */
    LocalImages.Info pull(
            ImageReference reference, Platform platform, Map<String, String> environment, AgentApi.Progress progress)
            throws IOException, InterruptedException;

    /** From a file or directory, or without one from {@code input}. */
    List<LocalImages.Info> load(
            @Nullable Path path, InputStream input, @Nullable ImageReference name, AgentApi.Progress progress)
            throws IOException, InterruptedException;

    LocalImages.Removal removeImage(String nameOrId) throws IOException, InterruptedException;

    /** Named images that were loaded or built go only with {@code alsoLocal}. */
    LocalImages.Removal pruneImages(boolean alsoLocal) throws IOException, InterruptedException;

    List<Networks.Info> networks();

    void createNetwork(NetworkSpec spec) throws IOException, InterruptedException;

    void removeNetwork(String name) throws IOException, InterruptedException;
}
