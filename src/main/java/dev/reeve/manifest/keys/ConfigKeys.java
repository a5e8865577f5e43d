package dev.reeve.manifest.keys;

import static dev.reeve.manifest.schema.ValueType.TEXT;
import static dev.reeve.manifest.schema.ValueType.text;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.schema.Key;
import dev.reeve.manifest.schema.KeySet;
import dev.reeve.manifest.schema.Runtimes;
import dev.reeve.manifest.schema.Section;
import dev.reeve.manifest.spec.ContainerSpec;
import dev.reeve.manifest.spec.ContainerSpec.Config;
import dev.reeve.manifest.spec.Mount;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** A container's {@code configs}, and their top-level definitions. */
final class ConfigKeys {
    private static final ResourceKeys COMMON = new ResourceKeys("config", "Has no effect.", "Only false is supported.");

    static final KeySet<Config> DEFINITION_KEYS = new KeySet<Config>("config").including(COMMON.keys, _ -> null);
    private static final Key<String> FILE =
            DEFINITION_KEYS.unprintedField("file", TEXT, "The file that contains the config.");
    private static final Key<String> CONTENT = DEFINITION_KEYS
            .field("content", TEXT, "The config's text.")
            .prints(config -> new String(Base64.getDecoder().decode(config.base64()), UTF_8));
    private static final Key<String> VARIABLE =
            DEFINITION_KEYS.unprintedField("environment", TEXT, "The variable that contains the config, without '$'.");

    static final KeySet<ContainerSpec> KEYS = new KeySet<>("service", Runtimes.IMAGE);
    static final Key<List<Config>> CONFIGS = KEYS.key(
                    "configs",
                    text(ConfigKeys::shortForm)
                            .orMapping(FileUseKeys.KEYS, ConfigKeys::longForm)
                            .list()
                            .map(configs -> Mappings.lastByTarget(configs.stream(), Config::target)))
            .doc("Top-level configs that the service gets as files.")
            .restarts(configs -> Mappings.of(configs.stream(), Config::target, ConfigKeys::storedForm))
            .prints(container ->
                    container.configs().stream().map(ConfigKeys::print).toList());

    private ConfigKeys() {}

    static Map<String, Object> printAll(Stream<ContainerSpec> containers) {
        Stream<Config> configs = containers.flatMap(container -> container.configs().stream());
        return Mappings.of(configs, Config::name, DEFINITION_KEYS::print);
    }

    private static Map<String, Object> print(Config config) {
        return FileUseKeys.KEYS.print(
                new FileUseKeys.Printed(config.name(), config.target(), config.uid(), config.gid(), config.mode()));
    }

    private static List<Object> storedForm(Config config) {
        return switch (config) {
            case Config(var _, var _, var base64, var uid, var gid, var mode) -> List.of(base64, uid, gid, mode);
        };
    }

    private static Config shortForm(String name, Section service) {
        return new Config(name, parseTarget(name), contents(name, service), 0, 0, FileUseKeys.ALL_READ);
    }

    private static Optional<Config> longForm(Section use) {
        Optional<String> target = use.get(FileUseKeys.TARGET, ConfigKeys::parseTarget);
        int uid = use.get(FileUseKeys.UID).orElse(0);
        int gid = use.get(FileUseKeys.GID).orElse(0);
        int mode = use.get(FileUseKeys.MODE).orElse(FileUseKeys.ALL_READ);
        return use.require(
                FileUseKeys.SOURCE,
                name -> new Config(
                        name, target.orElseGet(() -> parseTarget(name)), contents(name, use), uid, gid, mode));
    }

    private static String parseTarget(String text) {
        return Mount.path(text.startsWith("/") ? text : "/" + text);
    }

    /** Returns the contents in Base64. They are not read for a service that will not run. */
    private static String contents(String name, Section user) {
        Section config = user.nested(COMMON.find(user, TopLevelKeys.CONFIGS, name), DEFINITION_KEYS);
        if (COMMON.name(name, config).external()) {
            config.refuse(
                    COMMON.external, "Reeve stores no configs. Give a file, content or environment, or use a secret.");
        } else if (Stream.of(FILE, CONTENT, VARIABLE).filter(config::has).count() != 1) {
            config.error("Give exactly one of: file, content, environment.");
        }
        Optional<byte[]> file = config.get(FILE, path -> config.readFile(path, " Mount it under 'volumes' instead."));
        Optional<byte[]> content = config.get(CONTENT, text -> text.getBytes(UTF_8));
        Optional<byte[]> variable =
                config.get(VARIABLE, key -> user.selected() ? readVariable(key, config) : new byte[0]);
        config.finish();
        return Base64.getEncoder()
                .encodeToString(file.or(() -> content).or(() -> variable).orElse(new byte[0]));
    }

    private static byte[] readVariable(String name, Section config) {
        return config.variableAt(VARIABLE, name.strip())
                .orElseThrow(() -> new InvalidValueException("The variable " + Values.quote(name) + " is not set."))
                .getBytes(UTF_8);
    }
}
