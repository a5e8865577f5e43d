package dev.reeve.manifest.spec;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.reeve.base.value.Values;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Where a container's image comes from. {@code platform} is null for the machine's platform. */
public record ImageSource(
        ImageReference reference,
        @Nullable Platform platform,
        PullPolicy pull,
        @Nullable Build build) {
    /** The name of a service's build, where the manifest gives it no {@code image}. */
    public static ImageReference defaultName(String project, String service) {
        return ImageReference.parse(Values.normalize(project + "-" + service)
                .replaceAll("[._-]{2,}", "-")
                .replaceAll("^[._-]|[._-]$", "")
                .replaceAll("[^a-z0-9._-]", "0"));
    }

    /**
     * How to build the image.
     *
     * @param context a directory or a URL
     * @param inline the text of the Dockerfile, in place of the file
     * @param contexts the additional contexts by name: each a directory, a URL, {@code service:NAME} or {@code docker-image://NAME}
     * @param options for Buildah, each with its value
     */
    public record Build(
            String context,
            String dockerfile,
            @Nullable String inline,
            @Nullable String target,
            Map<String, String> args,
            @JsonInclude(JsonInclude.Include.NON_EMPTY) Map<String, String> contexts,
            List<String> options) {
        public static final String SERVICE = "service:";
        public static final String IMAGE = "docker-image://";
        public static final String PULL_ALWAYS = "--pull-always";

        public Build {
            contexts = requireNonNullElse(contexts, Map.of()); // stored only where there are some
        }

        /** The services that its additional contexts name. */
        public List<String> baseServices() {
            return contexts.values().stream()
                    .filter(context -> context.startsWith(SERVICE))
                    .map(context -> context.substring(SERVICE.length()))
                    .toList();
        }
    }
}
