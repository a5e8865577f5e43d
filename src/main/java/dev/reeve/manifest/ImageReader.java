package dev.reeve.manifest;

import dev.reeve.base.value.ByteSize;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.spec.ImageReference;
import dev.reeve.manifest.spec.ImageSource;
import dev.reeve.manifest.spec.Platform;
import dev.reeve.manifest.spec.PullPolicy;
import dev.reeve.manifest.text.YamlNode;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/** Reads {@code image}, {@code build}, {@code platform} and {@code pull_policy}. */
final class ImageReader {
    private ImageReader() {}

    static ImageSource read(
            String project, String name, YamlFields service, ManifestSources sources, DeclaredKeys declaration) {
        ImageReference reference =
                service.get("image", ImageReference::parse).orElseGet(() -> ImageSource.defaultName(project, name));
        declaration.put("image", reference);
        Optional<ImageSource.Build> build = service.field("build").map(field -> build(field.fields(), sources));
        PullPolicy pull = service.get("pull_policy", PullPolicy::parse).orElse(PullPolicy.MISSING);
        if (pull.mode() == PullPolicy.Mode.BUILD && build.isEmpty()) {
            service.refuse("pull_policy", "There is no 'build' to follow.");
        }
        if (reference.digest() != null) {
            service.refuse("build", "A built image cannot have a digest in its name.");
        }
        return new ImageSource(
                reference,
                declaration
                        .note("platform", service.get("platform", Platform::parse))
                        .orElse(null),
                pull,
                build.orElse(null));
    }

    static boolean isRemote(String context) {
        return context.matches("(?s)(https?|git|ssh)://.*|git@.*");
    }

    private static ImageSource.Build build(YamlFields build, ManifestSources sources) {
        Map<String, String> args = new TreeMap<>();
        YamlFields declared = build.fields("args");
        for (YamlNode.Entry entry : declared.entries()) {
            EnvironmentReader.refuseTrailingSpace(declared, entry);
            Optional<String> value = entry.value() instanceof YamlNode.Empty
                    ? sources.variable(entry.key())
                    : declared.valueOf(entry).text();
            declared.keyOf(entry).text().flatMap(_ -> value).ifPresent(text -> args.put(entry.key(), text));
        }
        if (build.field("dockerfile").isPresent()) {
            build.refuse("dockerfile_inline", "Give this or dockerfile, not both.");
        }
        ImageSource.Build made = new ImageSource.Build(
                build.get(
                                "context",
                                text -> isRemote(text)
                                        ? text
                                        : sources.resolve(text).toString())
                        .orElse(sources.directory().toString()),
                build.get("dockerfile", text -> text).orElse("Dockerfile"),
                build.get("dockerfile_inline", text -> text).orElse(null),
                build.get("target", text -> text).orElse(null),
                args,
                BuildContexts.read(build, sources),
                options(build));
        UnsupportedKeys.checkBuild(build);
        build.rejectUnknown();
        return made;
    }

    private static List<String> options(YamlFields build) {
        List<String> options = new ArrayList<>();
        build.texts("labels").forEach((key, value) -> options.add("--label=" + key + "=" + value));
        build.get("network", text -> Values.keyword(text, List.of("host", "none", "default")))
                .filter(network -> !network.equals("default"))
                .ifPresent(network -> options.add("--network=" + network));
        build.get("shm_size", ByteSize::parse).ifPresent(size -> options.add("--shm-size=" + size.bytes()));
        build.get("no_cache", Values::bool).filter(on -> on).ifPresent(_ -> options.add("--no-cache"));
        build.get("pull", Values::bool).filter(on -> on).ifPresent(_ -> options.add(ImageSource.Build.PULL_ALWAYS));
        return options;
    }
}
