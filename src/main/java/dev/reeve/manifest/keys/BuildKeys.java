package dev.reeve.manifest.keys;

import static dev.reeve.manifest.schema.ValueTypes.BOOLEAN;
import static dev.reeve.manifest.schema.ValueTypes.SIZE;
import static dev.reeve.manifest.schema.ValueTypes.TEXT;
import static dev.reeve.manifest.schema.ValueTypes.keyword;
import static dev.reeve.manifest.schema.ValueTypes.named;
import static dev.reeve.manifest.schema.ValueTypes.text;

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
import dev.reeve.manifest.text.YamlNode;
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
    private static final Key<String> CONTEXT = KEYS.key(
                    "context",
                    text((text, build) -> isRemote(text)
                            ? text
                            : build.sources().resolve(text).toString()),
                    "The directory or URL of the sources.")
            .partOfParent()
            .prints(ImageSource.Build::context);
    private static final Key<String> DOCKERFILE = KEYS.key(
                    "dockerfile", TEXT, "The Dockerfile's path in the context. Default: Dockerfile.")
            .partOfParent()
            .prints(build -> build.inline() == null ? build.dockerfile() : null);
    private static final Key<String> INLINE = KEYS.key("dockerfile_inline", TEXT, "The Dockerfile's text.")
            .partOfParent()
            .prints(ImageSource.Build::inline);
    private static final Key<String> TARGET =
            KEYS.key("target", TEXT, "The stage to build.").partOfParent().prints(ImageSource.Build::target);
    private static final Key<Map<String, String>> ARGS = KEYS.key(
                    "args", named(SchemaNode.ASSIGNMENTS, BuildKeys::args), "Values for the ARG instructions.")
            .partOfParent()
            .prints(ImageSource.Build::args);
    public static final Key<Map<String, String>> CONTEXTS = KEYS.key(
                    "additional_contexts",
                    named(SchemaNode.ASSIGNMENTS, BuildKeys::contexts),
                    "More sources by name: a directory, a URL, service:NAME or docker-image://NAME.")
            .partOfParent()
            .prints(ImageSource.Build::contexts);
    private static final Key<String> NETWORK = KEYS.key(
                    "network", keyword("host", "none", "default"), "The network for the RUN instructions.")
            .onlyIf(network -> !network.equals("default"))
            .partOfParent()
            .prints(build -> values(build, NETWORK_OPTION).findFirst().orElse(null));
    private static final Key<ByteSize> SHM_SIZE = KEYS.key("shm_size", SIZE, "The size of /dev/shm during the build.")
            .partOfParent()
            .prints(build -> values(build, SHM_SIZE_OPTION).findFirst().orElse(null));
    private static final Key<Boolean> NO_CACHE = KEYS.key("no_cache", BOOLEAN, "Rebuilds every layer.")
            .partOfParent()
            .printsIfTrue(build -> build.options().contains(NO_CACHE_OPTION));
    private static final Key<Boolean> PULL = KEYS.key("pull", BOOLEAN, "Always pulls the base images.")
            .partOfParent()
            .printsIfTrue(build -> build.options().contains(ImageSource.Build.PULL_ALWAYS));
    private static final Key<YamlFields> LABELS = KEYS.key(
                    "labels", named(SchemaNode.ASSIGNMENTS), "Labels for the image.")
            .partOfParent()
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
        for (YamlNode.Entry entry : written.entries()) {
            EnvironmentKeys.refuseTrailingSpace(written, entry);
            Optional<String> value = entry.value() instanceof YamlNode.Empty
                    ? build.sources().variable(entry.key())
                    : written.valueOf(entry).text();
            written.keyOf(entry).text().flatMap(_ -> value).ifPresent(text -> args.put(entry.key(), text));
        }
        return args;
    }

    private static Map<String, String> contexts(YamlFields written, Section build) {
        Map<String, String> contexts = new TreeMap<>();
        for (YamlNode.Entry entry : written.entries()) {
            if (entry.value() instanceof YamlNode.Empty) {
                written.keyOf(entry).error(Values.quote(entry.key()) + " has no source. Write NAME=SOURCE.");
                continue;
            }
            written.keyOf(entry)
                    .as(BuildKeys::contextName)
                    .flatMap(_ -> written.valueOf(entry).as(text -> contextSource(text, build.sources())))
                    .ifPresent(source -> contexts.put(entry.key(), source));
        }
        return contexts;
    }

    private static String contextName(String text) {
        if (!text.matches("[^=\\s]+")) {
            throw new InvalidValueException(Values.quote(text) + " is not a valid name for a context.");
        }
        return text;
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
