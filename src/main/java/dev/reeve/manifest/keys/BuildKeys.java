package dev.reeve.manifest.keys;

import static dev.reeve.manifest.schema.ValueType.BOOLEAN;
import static dev.reeve.manifest.schema.ValueType.SIZE;
import static dev.reeve.manifest.schema.ValueType.TEXT;
import static dev.reeve.manifest.schema.ValueType.keyword;
import static dev.reeve.manifest.schema.ValueType.named;
import static dev.reeve.manifest.schema.ValueType.text;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.ByteSize;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.schema.Key;
import dev.reeve.manifest.schema.KeySet;
import dev.reeve.manifest.schema.SchemaNode;
import dev.reeve.manifest.schema.Section;
import dev.reeve.manifest.sources.ManifestSources;
import dev.reeve.manifest.spec.ImageReference;
import dev.reeve.manifest.spec.ImageSource;
import dev.reeve.manifest.text.YamlFields;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;

/** The keys under {@code build}. */
public final class BuildKeys {
    private static final String LABEL = "--label=";
    private static final String NETWORK_OPTION = "--network=";
    private static final String SHM_SIZE_OPTION = "--shm-size=";
    private static final String NO_CACHE_OPTION = "--no-cache";

    static final KeySet<ImageSource.Build> KEYS = new KeySet<ImageSource.Build>("build")
            .refusing(
                    "entitlements extra_hosts isolation privileged secrets ssh ulimits",
                    "Reeve does not pass this to Buildah. Build the image yourself, and use `reeve image load`.")
            .ignoring(
                    "cache_from cache_to platforms provenance sbom tags",
                    "Reeve builds one image, for this machine only.");
    private static final Key<String> CONTEXT = KEYS.field(
                    "context", text(BuildKeys::parseContext), "The directory or URL of the sources.")
            .prints(ImageSource.Build::context);
    private static final Key<String> DOCKERFILE = KEYS.field(
                    "dockerfile", TEXT, "The Dockerfile's path in the context. Default: Dockerfile.")
            .prints(build -> build.inline() == null ? build.dockerfile() : null);
    private static final Key<String> INLINE =
            KEYS.field("dockerfile_inline", TEXT, "The Dockerfile's text.").prints(ImageSource.Build::inline);
    private static final Key<String> TARGET =
            KEYS.field("target", TEXT, "The stage to build.").prints(ImageSource.Build::target);
    private static final Key<Map<String, String>> ARGS = KEYS.field(
                    "args", named(SchemaNode.ASSIGNMENTS, BuildKeys::args), "Values for the ARG instructions.")
            .prints(ImageSource.Build::args);
    public static final Key<Map<String, String>> CONTEXTS = KEYS.field(
                    "additional_contexts",
                    named(SchemaNode.ASSIGNMENTS, BuildKeys::contexts),
                    "More sources by name: a directory, a URL, service:NAME or docker-image://NAME.")
            .prints(ImageSource.Build::contexts);
    private static final Key<String> NETWORK = KEYS.key("network", keyword("host", "none", "default"))
            .doc("The network for the RUN instructions.")
            .onlyIf(network -> !network.equals("default"))
            .partOfParent()
            .prints(build -> values(build, NETWORK_OPTION).findFirst().orElse(null));
    private static final Key<ByteSize> SHM_SIZE = KEYS.field("shm_size", SIZE, "The size of /dev/shm during the build.")
            .prints(build -> values(build, SHM_SIZE_OPTION).findFirst().orElse(null));
    private static final Key<Boolean> NO_CACHE = KEYS.field("no_cache", BOOLEAN, "Rebuilds every layer.")
            .printsIfTrue(build -> build.options().contains(NO_CACHE_OPTION));
    private static final Key<Boolean> PULL = KEYS.field("pull", BOOLEAN, "Always pulls the base images.")
            .printsIfTrue(build -> build.options().contains(ImageSource.Build.PULL_ALWAYS));
    private static final Key<YamlFields> LABELS = KEYS.field(
                    "labels", named(SchemaNode.ASSIGNMENTS), "Labels for the image.")
            .prints(build -> values(build, LABEL).toList());

    private BuildKeys() {}

    static ImageSource.Build read(Section build) {
        if (build.has(DOCKERFILE)) {
            build.refuse(INLINE, "Give this or dockerfile, not both.");
        }
        build.finish();
        return new ImageSource.Build(
                build.get(CONTEXT).orElse(build.sources().directory().toString()),
                build.get(DOCKERFILE).orElse("Dockerfile"),
                build.orNull(INLINE),
                build.orNull(TARGET),
                build.value(ARGS),
                build.value(CONTEXTS),
                options(build));
    }

    private static String parseContext(String text, Section build) {
        return isRemote(text) ? text : build.sources().resolve(text).toString();
    }

    public static boolean isRemote(String context) {
        return context.matches("(?s)(https?|git|ssh)://.*|git@.*");
    }

    /** Whether an additional context is a directory. */
    public static boolean isPath(String context) {
        return !context.startsWith(ImageSource.Build.SERVICE) && !context.contains("://") && !isRemote(context);
    }

    private static List<String> options(Section build) {
        List<String> options = new ArrayList<>();
        build.value(LABELS).texts().forEach((name, value) -> options.add(LABEL + name + "=" + value));
        build.get(NETWORK).ifPresent(network -> options.add(NETWORK_OPTION + network));
        build.get(SHM_SIZE).ifPresent(size -> options.add(SHM_SIZE_OPTION + size.bytes()));
        if (build.isTrue(NO_CACHE)) {
            options.add(NO_CACHE_OPTION);
        }
        if (build.isTrue(PULL)) {
            options.add(ImageSource.Build.PULL_ALWAYS);
        }
        return options;
    }

    private static Stream<String> values(ImageSource.Build build, String option) {
        return build.options().stream()
                .filter(each -> each.startsWith(option))
                .map(each -> each.substring(option.length()));
    }

    private static Map<String, String> args(YamlFields written, Section build) {
        Map<String, String> args = new TreeMap<>();
        for (YamlFields.Entry entry : written.entries()) {
            EnvironmentKeys.refuseTrailingSpace(entry);
            Optional<String> value = entry.value().isEmpty()
                    ? build.sources().variable(entry.name())
                    : entry.value().text();
            entry.key().text().flatMap(_ -> value).ifPresent(text -> args.put(entry.name(), text));
        }
        return args;
    }

    private static Map<String, String> contexts(YamlFields written, Section build) {
        Map<String, String> contexts = new TreeMap<>();
        for (YamlFields.Entry entry : written.entries()) {
            if (entry.value().isEmpty()) {
                entry.key().error(Values.quote(entry.name()) + " has no source. Write NAME=SOURCE.");
                continue;
            }
            entry.key()
                    .as(name -> Values.matching(name, "[^=\\s]+", "is not a valid name for a context."))
                    .flatMap(_ -> entry.value().as(text -> contextSource(text, build.sources())))
                    .ifPresent(source -> contexts.put(entry.name(), source));
        }
        return contexts;
    }

    private static String contextSource(String text, ManifestSources sources) {
        if (isPath(text)) {
            return sources.resolve(text).toString();
        }
        if (text.startsWith(ImageSource.Build.IMAGE)) {
            ImageReference _ = ImageReference.parse(text.substring(ImageSource.Build.IMAGE.length()));
        } else if (!text.startsWith(ImageSource.Build.SERVICE) && !text.matches("https?://.*")) {
            throw new InvalidValueException("Give a directory, an HTTP URL, service:NAME or docker-image://NAME."
                    + " For an OCI layout, use `reeve image load` first.");
        }
        return text;
    }
}
