package dev.reeve.manifest;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.spec.ContainerSpec;
import dev.reeve.manifest.spec.Mount;
import dev.reeve.manifest.text.YamlNode;
import java.io.IOException;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Reads a container's {@code configs}, with their contents. */
record ConfigsReader(TopLevelResources configs, ManifestSources sources, ManifestHost host) {
    private static final int MAX_BYTES = 1 << 20;
    private static final int ALL_READ = 0444;

    List<ContainerSpec.Config> read(YamlFields service, DeclaredKeys declaration, boolean selected) {
        Map<String, ContainerSpec.Config> byTarget = new TreeMap<>();
        for (YamlField item : service.items("configs")) {
            use(item, selected).ifPresent(config -> byTarget.put(config.target(), config));
        }
        byTarget.forEach((target, config) -> declaration.put(
                "configs." + target, List.of(config.base64(), config.uid(), config.gid(), config.mode())));
        return List.copyOf(byTarget.values());
    }

    private Optional<ContainerSpec.Config> use(YamlField item, boolean selected) {
        if (!(item.node() instanceof YamlNode.Mapping)) {
            return item.as(
                    name -> new ContainerSpec.Config(name, target(name), contents(name, selected), 0, 0, ALL_READ));
        }
        YamlFields fields = item.fields();
        Optional<String> target = fields.get("target", ConfigsReader::target);
        int uid = fields.get("uid", SecretsReader::id).orElse(0);
        int gid = fields.get("gid", SecretsReader::id).orElse(0);
        int mode = fields.get("mode", SecretsReader::mode).orElse(ALL_READ);
        Optional<ContainerSpec.Config> config = fields.require(
                "source",
                name -> new ContainerSpec.Config(
                        name, target.orElseGet(() -> target(name)), contents(name, selected), uid, gid, mode));
        fields.rejectUnknown();
        return config;
    }

    private static String target(String text) {
        return Mount.path(text.startsWith("/") ? text : "/" + text);
    }

    private String contents(String name, boolean selected) {
        YamlFields fields = configs.get(name);
        if (configs.name(name, fields).external()) {
            fields.refuse("external", "Reeve stores no configs. Give a file, content or environment, or use a secret.");
        } else if (Stream.of("file", "content", "environment")
                        .flatMap(key -> fields.field(key).stream())
                        .count()
                != 1) {
            fields.error("Give exactly one of: file, content, environment.");
        }
        Optional<byte[]> file = fields.get("file", path -> selected ? fromFile(path) : new byte[0]);
        Optional<byte[]> content = fields.get("content", text -> text.getBytes(UTF_8));
        Optional<byte[]> variable = fields.field("environment")
                .flatMap(field -> field.as(key -> selected ? fromVariable(key, field) : new byte[0]));
        fields.rejectUnknown();
        return Base64.getEncoder()
                .encodeToString(file.or(() -> content).or(() -> variable).orElse(new byte[0]));
    }

    private byte[] fromFile(String path) {
        try {
            byte[] bytes = host.read(sources.resolve(path), MAX_BYTES + 1);
            if (bytes.length > MAX_BYTES) {
                throw new IOException(
                        "it is larger than the limit of 1 MB, which a bind under 'volumes' does not have");
            }
            return bytes;
        } catch (IOException unreadable) {
            throw new InvalidValueException("Cannot read " + path + ": " + unreadable.getMessage() + ".");
        }
    }

    private byte[] fromVariable(String name, YamlField field) {
        return sources.at(field.node().position())
                .variable(name.strip())
                .orElseThrow(() -> new InvalidValueException("The variable " + Values.quote(name) + " is not set."))
                .getBytes(UTF_8);
    }
}
