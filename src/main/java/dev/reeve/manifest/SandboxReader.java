package dev.reeve.manifest;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.spec.Capability;
import dev.reeve.manifest.spec.SandboxSpec;
import dev.reeve.manifest.spec.SandboxSpec.Part;
import dev.reeve.manifest.text.YamlNode;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/** Reads {@code sandbox}: true, or the parts that differ from that. */
final class SandboxReader {
    private SandboxReader() {}

    static Optional<SandboxSpec> read(YamlField field, DeclaredKeys declaration, ManifestSources sources) {
        Optional<SandboxSpec> sandbox = field.node() instanceof YamlNode.Mapping
                ? Optional.of(byParts(field.fields(), sources))
                : field.as(Values::bool)
                        .filter(wanted -> wanted)
                        .map(_ -> SandboxSpec.of(Arrays.stream(Part.values())
                                .filter(SandboxReader::isUsual)
                                .toArray(Part[]::new)));
        sandbox.ifPresent(spec -> declaration.put(
                "sandbox",
                List.of(
                        spec.parts().stream().map(Values::name).sorted().toList(),
                        spec.keptCapabilities(),
                        spec.writable())));
        return sandbox;
    }

    private static boolean isUsual(Part part) {
        return part != Part.PRIVATE_NETWORK;
    }

    private static SandboxSpec byParts(YamlFields fields, ManifestSources sources) {
        boolean all = fields.get("all", Values::bool).orElse(true);
        List<Part> chosen = Arrays.stream(Part.values())
                .filter(part -> fields.get(Values.name(part), Values::bool).orElse(all && isUsual(part)))
                .toList();
        SandboxSpec spec = new SandboxSpec(
                SandboxSpec.of(chosen.toArray(Part[]::new)).parts(),
                each(fields, "keep_capabilities", Capability::parse),
                each(fields, "writable", path -> writable(path, sources)));
        if (spec.has(Part.PRIVATE_MOUNT)
                && !fields.get("private_mount", Values::bool).orElse(true)) {
            fields.refuse("private_mount", "private_pid and read_only need this. Turn those off too.");
        }
        if (!spec.has(Part.DROP_CAPABILITIES)) {
            fields.refuse("keep_capabilities", "This has a meaning only with drop_capabilities.");
        }
        if (!spec.has(Part.PRIVATE_MOUNT)) {
            fields.refuse("writable", "This has a meaning only with private_mount.");
        }
        fields.rejectUnknown();
        return spec;
    }

    private static String writable(String text, ManifestSources sources) {
        Path path = sources.resolve(text);
        if (path.getParent() == null || text.isBlank()) {
            throw new InvalidValueException(
                    "Name a file or directory other than /. For all of them, set read_only: false.");
        }
        return path.toString();
    }

    private static <T> List<T> each(YamlFields fields, String key, Function<String, T> parser) {
        return fields.each(key, parser).stream()
                .sorted(Comparator.comparing(Object::toString))
                .toList();
    }
}
