package dev.reeve.api;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The part of a status that is about a container. */
public record ContainerStatus(
        String image,
        String imageId,

        @JsonPropertyDescription("That of the manifest that it is pinned to; null if the image was loaded or built.")
        @Nullable
        String digest,

        @JsonPropertyDescription("By network.") Map<String, String> addresses,

        @JsonPropertyDescription("The published ports, each as [ADDRESS:]PUBLISHED:TARGET/PROTOCOL.")
        List<String> ports,

        Map<String, String> labels) {}
