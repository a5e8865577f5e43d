package dev.reeve.api;

import dev.reeve.image.Images;
import dev.reeve.manifest.spec.ImageReference;
import dev.reeve.manifest.spec.NetworkSpec;
import dev.reeve.manifest.spec.Platform;
import dev.reeve.network.Networks;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The operations on images and networks. */
public interface ContainersApi {
    List<Images.Info> images() throws IOException, InterruptedException;

    /** {@code environment} is the caller's, by which their logins are found. */
    Images.Info pull(
            ImageReference reference, Platform platform, Map<String, String> environment, AgentApi.Progress progress)
            throws IOException, InterruptedException;

    /** From a file or folder, or without one from {@code input}. */
    List<Images.Info> load(
            @Nullable Path path, InputStream input, @Nullable ImageReference name, AgentApi.Progress progress)
            throws IOException, InterruptedException;

    Images.Removal removeImage(String nameOrId) throws IOException, InterruptedException;

    /** Named images that were loaded or built go only with {@code alsoLocal}. */
    Images.Removal pruneImages(boolean alsoLocal) throws IOException, InterruptedException;

    List<Networks.Info> networks();

    void createNetwork(NetworkSpec spec) throws IOException, InterruptedException;

    void removeNetwork(String name) throws IOException, InterruptedException;
}
