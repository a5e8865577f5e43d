package dev.reeve.manifest;

import static java.util.Objects.requireNonNull;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.Spelling;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.spec.DependencyGraph;
import dev.reeve.manifest.spec.ImageReference;
import dev.reeve.manifest.spec.ImageSource;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.manifest.text.YamlNode;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** Reads {@code build.additional_contexts}, and checks those that name other services. */
final class BuildContexts {
    private static final String KEY = "additional_contexts";

    private BuildContexts() {}

    static Map<String, String> read(YamlFields build, ManifestSources sources) {
        Map<String, String> contexts = new TreeMap<>();
        YamlFields declared = build.fields(KEY);
        for (YamlNode.Entry entry : declared.entries()) {
            if (entry.value() instanceof YamlNode.Empty) {
                declared.keyOf(entry).error(Values.quote(entry.key()) + " has no source. Write NAME=SOURCE.");
                continue;
            }
            declared.keyOf(entry)
                    .as(BuildContexts::name)
                    .flatMap(_ -> declared.valueOf(entry).as(text -> value(text, sources)))
                    .ifPresent(value -> contexts.put(entry.key(), value));
        }
        return contexts;
    }

    private static String name(String text) {
        if (!text.matches("[^=\\s]+")) {
            throw new InvalidValueException(Values.quote(text) + " cannot name a context.");
        }
        return text;
    }

    static boolean isPath(String context) {
        return !context.startsWith(ImageSource.Build.SERVICE)
                && !context.contains("://")
                && !ImageReader.isRemote(context);
    }

    private static String value(String text, ManifestSources sources) {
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

    /** Reports each {@code service:NAME} that cannot be built. Returns the builds of the services that are not selected. */
    static Map<String, ImageSource> check(
            Map<String, ServiceSpec> specs, Set<String> selected, Map<String, YamlFields> fields) {
        Map<String, ImageSource> others = new LinkedHashMap<>();
        Map<String, List<String>> bases = new LinkedHashMap<>();
        specs.forEach((service, spec) -> {
            ImageSource.Build build =
                    spec.usesImage() ? spec.requireContainer().image().build() : null;
            if (build != null) {
                bases.put(service, build.baseServices());
                if (!selected.contains(service)) {
                    others.put(service, spec.requireContainer().image());
                }
            }
        });
        bases.forEach((service, needed) -> needed.stream()
                .filter(base -> !bases.containsKey(base))
                .forEach(base -> refuse(
                        requireNonNull(fields.get(service)),
                        specs.containsKey(base)
                                ? Values.quote(base) + " has no 'build'. Name its image, as docker-image://NAME."
                                : "There is no service " + Values.quote(base) + "."
                                        + Spelling.hint(base, specs.keySet()))));
        for (List<String> cycle : new DependencyGraph(bases).cycles()) {
            refuse(requireNonNull(fields.get(cycle.getFirst())), "Build cycle: " + String.join(" -> ", cycle) + ".");
        }
        return others;
    }

    private static void refuse(YamlFields service, String reason) {
        service.fields("build").refuse(KEY, reason);
    }
}
