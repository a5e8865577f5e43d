package dev.reeve.manifest;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.Spelling;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.spec.Mount;
import dev.reeve.manifest.spec.SecretUse;
import dev.reeve.manifest.spec.SecretValue;
import dev.reeve.manifest.text.YamlNode;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Reads the top-level {@code secrets}, and services' uses of them. Only those that will be used need to be there. */
final class SecretsReader {
    private static final String DIRECTORY = "/run/secrets/";
    private static final int OWNER_READS = 0400;
    private static final int ALL_READ = 0444;
    private static final int ALL_READ_AND_RUN = 0555;

    private record Declared(YamlFields fields, SecretSource source) {}

    private final ManifestSources sources;
    private final ManifestHost host;
    private final Map<String, Declared> declared = new TreeMap<>();
    private final Map<String, SecretSource> used = new TreeMap<>();

    SecretsReader(YamlFields secrets, String project, ManifestSources sources, ManifestHost host) {
        this.sources = sources;
        this.host = host;
        for (YamlNode.Entry entry : secrets.entries()) {
            if (!entry.key().startsWith("x-")) {
                secrets.keyOf(entry).as(SecretValue::checkName);
                YamlFields fields = secrets.valueOf(entry).fields();
                declared.put(entry.key(), new Declared(fields, source(project, entry.key(), fields)));
            }
        }
    }

    private SecretSource source(String project, String name, YamlFields fields) {
        boolean external = fields.get("external", Values::bool).orElse(false);
        Optional<String> file = fields.get("file", path -> sources.resolve(path).toString());
        Optional<String> variable = fields.get("environment", String::strip);
        String stored = external ? fields.get("name", SecretValue::checkName).orElse(name) : project + "/" + name;
        if (!external) {
            fields.ignore("name", "only an external secret has a name outside its project.");
        }
        fields.ignore("labels", "they have no meaning for Reeve.");
        if (fields.rejectUnknown()
                && Stream.of(
                                        external,
                                        fields.field("file").isPresent(),
                                        fields.field("environment").isPresent())
                                .filter(given -> given)
                                .count()
                        != 1) {
            fields.error("Give exactly one of: file, environment, external: true.");
        }
        return new SecretSource(stored, file.orElse(null), variable.orElse(null), null);
    }

    /** Those that the selected services use, with their values. */
    Map<String, SecretSource> used() {
        return used;
    }

    List<SecretUse> uses(YamlFields service, boolean isContainer, DeclaredKeys declaration, boolean selected) {
        // As in Compose, a later one takes the place of an earlier one with its target.
        Map<String, SecretUse> byTarget = new TreeMap<>();
        service.items("secrets")
                .forEach(item -> use(item, isContainer, selected).ifPresent(use -> {
                    SecretUse earlier = byTarget.put(use.target(), use);
                    if (earlier != null && !earlier.name().equals(use.name())) {
                        item.warn("This takes the place of " + earlier.name() + ", which has the same target.");
                    }
                }));
        byTarget.forEach((target, use) -> declaration.put(
                "secrets." + target,
                List.of(use.source(), String.valueOf(use.uid()), String.valueOf(use.gid()), use.mode())));
        return List.copyOf(byTarget.values());
    }

    private Optional<SecretUse> use(YamlField item, boolean isContainer, boolean selected) {
        // Many an entrypoint starts as root and then becomes another user. Nobody else is in a container.
        int usualMode = isContainer ? ALL_READ : OWNER_READS;
        if (!(item.node() instanceof YamlNode.Mapping)) {
            return item.as(name -> refer(name, selected))
                    .map(name -> new SecretUse(name, storedAs(name), name, null, null, usualMode, 0));
        }
        YamlFields fields = item.fields();
        Optional<String> source = fields.require("source", name -> refer(name, selected));
        Optional<String> target = fields.get("target", text -> target(text, isContainer));
        Optional<Integer> uid = fields.get("uid", SecretsReader::id);
        Optional<Integer> gid = fields.get("gid", SecretsReader::id);
        int mode = fields.get("mode", SecretsReader::mode).orElse(usualMode);
        fields.rejectUnknown();
        return source.map(name ->
                new SecretUse(name, storedAs(name), target.orElse(name), uid.orElse(null), gid.orElse(null), mode, 0));
    }

    private String storedAs(String name) {
        return requireNonNull(declared.get(name)).source().stored();
    }

    /** Returns the name, or throws {@link InvalidValueException}. */
    String refer(String name, boolean selected) {
        Declared secret = declared.get(name);
        if (secret == null) {
            String hint = Spelling.hint(name, declared.keySet());
            throw new InvalidValueException(
                    "There is no secret " + Values.quote(name) + " under the top-level 'secrets'."
                            + (hint.isEmpty() ? " Declare it there, with file, environment or external: true." : hint));
        }
        if (selected) {
            used.computeIfAbsent(name, _ -> withValue(secret));
        }
        return name;
    }

    private SecretSource withValue(Declared secret) {
        SecretSource source = secret.source();
        Optional<SecretValue> value = secret.fields()
                .get("file", this::fromFile)
                .or(() -> secret.fields()
                        .field("environment")
                        .flatMap(field -> field.as(name -> fromVariable(name, field))));
        return new SecretSource(source.stored(), source.file(), source.variable(), value.orElse(null));
    }

    private SecretValue fromFile(String path) {
        try {
            return new SecretValue(host.read(sources.resolve(path), SecretValue.MAX_BYTES + 1));
        } catch (IOException unreadable) {
            throw new InvalidValueException("Cannot read " + path + ": " + unreadable.getMessage() + ".");
        }
    }

    /** The name is not repeated: with a {@code $} before it by mistake, it would be the secret itself. */
    private SecretValue fromVariable(String name, YamlField field) {
        return new SecretValue(sources.at(field.node().position())
                .variable(name.strip())
                .orElseThrow(() -> new InvalidValueException(
                        "This variable is not set. Give its name, without '$', and set it in your shell or in .env."))
                .getBytes(UTF_8));
    }

    static String target(String text, boolean isContainer) {
        String name = text.startsWith(DIRECTORY) ? text.substring(DIRECTORY.length()) : text;
        if (name.contains("/") && isContainer) {
            return Mount.path(text.startsWith("/") ? text : DIRECTORY + text);
        }
        if (name.contains("/")) {
            throw new InvalidValueException(
                    "A process gets its secrets in one directory, so this must be a file's name.");
        }
        return SecretValue.checkName(name);
    }

    static int id(String text) {
        return Values.integer(text, 0, Integer.MAX_VALUE);
    }

    /** As in Compose, a secret is never writable. */
    static int mode(String text) {
        String digits = Values.fold(text).replaceFirst("^0o", "0");
        if (!digits.matches("0?[0-7]{3}")) {
            throw new InvalidValueException(Values.quote(text) + " is not a mode in octal, like 0440.");
        }
        return Integer.parseInt(digits, 8) & ALL_READ_AND_RUN;
    }
}
