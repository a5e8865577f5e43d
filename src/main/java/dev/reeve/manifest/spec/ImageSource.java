package dev.reeve.manifest.spec;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Where a container's image comes from.
 *
 * @param platform null for the machine's own
 */
public record ImageSource(
        ImageReference reference,
        @Nullable Platform platform,
        PullPolicy pull,
        @Nullable Build build) {
    /** The name of a service's build, where the manifest gives it no {@code image}. */
    public static ImageReference defaultName(String project, String service) {
        return ImageReference.parse(Values.fold(project + "-" + service)
                .replaceAll("[._-]{2,}", "-")
                .replaceAll("^[._-]|[._-]$", "")
                .replaceAll("[^a-z0-9._-]", "0"));
    }

    /**
     * How to make it.
     *
     * @param context a folder or a URL
     * @param inline the text of the Dockerfile, in place of the file
     * @param options for Buildah, each with its value
     */
    public record Build(
            String context,
            String dockerfile,
            @Nullable String inline,
            @Nullable String target,
            Map<String, String> args,
            List<String> options) {}
}
