package dev.reeve.manifest.keys;

import static dev.reeve.manifest.schema.ValueType.BOOLEAN;
import static dev.reeve.manifest.schema.ValueType.TEXT;
import static dev.reeve.manifest.schema.ValueType.named;
import static dev.reeve.manifest.schema.ValueType.scalar;

import dev.reeve.base.value.Values;
import dev.reeve.manifest.schema.Key;
import dev.reeve.manifest.schema.KeySet;
import dev.reeve.manifest.schema.SchemaNode;
import dev.reeve.manifest.schema.Section;
import dev.reeve.manifest.schema.ValueType;
import dev.reeve.manifest.sources.ManifestSources;
import dev.reeve.manifest.spec.ProcessSpec;
import dev.reeve.manifest.text.EnvFile;
import dev.reeve.manifest.text.SourcePosition;
import dev.reeve.manifest.text.YamlField;
import dev.reeve.manifest.text.YamlFields;
import java.nio.file.Path;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/** {@code environment} and {@code env_file}. */
final class EnvironmentKeys {
    /** {@code unset} has the names that {@code environment} lists, and that have no value anywhere. */
    record Environment(Map<String, String> values, Set<String> unset) {}

    private record FileEntry(YamlField item, String path, boolean required, boolean raw) {}

    private static final ValueType<String> FORMAT = scalar(
            SchemaNode.keywords(List.of("raw")), text -> text.isEmpty() ? text : Values.keyword(text, List.of("raw")));

    private static final KeySet<FileEntry> FILE_KEYS = new KeySet<>("envFile");
    private static final Key<String> PATH = FILE_KEYS.unprintedField("path", TEXT, "The file's path.");
    private static final Key<Boolean> REQUIRED =
            FILE_KEYS.unprintedField("required", BOOLEAN, "Whether the file must exist. Default: true.");
    private static final Key<Boolean> RAW = FILE_KEYS.unprintedField(
            "format", FORMAT.map("raw"::equals), "'raw' takes each value exactly as it is written.");
    private static final ValueType<List<FileEntry>> FILES = new ValueType<>(
                    SchemaNode.TEXT, (item, _) -> item.text().map(path -> new FileEntry(item, path, true, false)))
            .orMapping(FILE_KEYS, EnvironmentKeys::longForm)
            .list();

    static final KeySet<ProcessSpec> KEYS = new KeySet<>("service");
    static final Key<Environment> ENVIRONMENT = KEYS.key(
                    "environment", named(SchemaNode.ASSIGNMENTS, EnvironmentKeys::read))
            .doc("The service's variables. A name without a value takes it from your shell or .env.")
            .restarts(Environment::values)
            .prints(ProcessSpec::environment);
    private static final Key<List<FileEntry>> ENV_FILE = KEYS.key(
                    "env_file", FILES.withSchema(SchemaNode.TEXT.or(FILES.schema())))
            .doc("Files of variables. 'environment' overrides them.")
            .partOfAnotherKey()
            .notPrinted();

    private EnvironmentKeys() {}

    private static Environment read(YamlFields written, Section service) {
        ManifestSources sources = service.sources();
        EnvFile.Format raw = service.usesImage() ? EnvFile.Format.RAW : EnvFile.Format.RAW_WITH_EXPORT;
        Environment inline = inline(written, sources);
        Map<String, String> fromFiles = new HashMap<>();
        for (FileEntry file : files(service)) {
            Path path = Path.of(file.path());
            if (service.selected() && (file.required() || sources.host().exists(path))) {
                EnvFile.Format format = file.raw() ? raw : EnvFile.Format.DEFAULT;
                SourcePosition namedAt = file.item().node().position();
                Map<String, String> values = sources.envFile(path, format, inline.values(), fromFiles, namedAt);
                values.forEach((name, value) -> file.item().attempt(() -> checkVariable(name, value)));
                fromFiles.putAll(values);
            }
        }
        Map<String, String> all = new TreeMap<>(fromFiles);
        all.putAll(inline.values());
        inline.unset().forEach(all::remove);
        return new Environment(all, inline.unset());
    }

    private static Environment inline(YamlFields written, ManifestSources sources) {
        Map<String, String> values = new HashMap<>();
        Set<String> unset = new TreeSet<>();
        for (YamlFields.Entry entry : written.entries()) {
            String name = entry.name();
            if (name.isEmpty() || name.contains("=") || name.contains("\0")) {
                entry.key().error(Values.quote(name) + " is not a valid name for a variable.");
                continue;
            }
            refuseTrailingSpace(entry);
            YamlField field = entry.value();
            Optional<String> value = entry.value().isEmpty() ? sources.variable(name) : field.text();
            value.flatMap(text -> field.attempt(() -> checkVariable(name, text)))
                    .ifPresentOrElse(text -> values.put(name, text), () -> unset.add(name));
        }
        return new Environment(values, unset);
    }

    /** Catches {@code - NAME = value}. */
    static void refuseTrailingSpace(YamlFields.Entry entry) {
        if (!entry.name().equals(entry.name().stripTrailing())) {
            entry.key().error("The name " + Values.quote(entry.name()) + " ends in a space. Write NAME=value.");
        }
    }

    private static String checkVariable(String name, String value) {
        Values.rejectIf(name.isEmpty(), "A line of this file has no name before its '=' or ':'.");
        Values.rejectIf(value.contains("\0"), "The value of " + name + " cannot contain a NUL character.");
        Commands.checkLength(name + value);
        return value;
    }

    private static Optional<FileEntry> longForm(Section file) {
        boolean required = file.get(REQUIRED).orElse(true);
        boolean raw = file.isTrue(RAW);
        return file.require(PATH).map(path -> new FileEntry(file.fields().asField(), path, required, raw));
    }

    /** Returns the files with absolute paths. One that is listed twice is read at its first position, with its last options. */
    private static Collection<FileEntry> files(Section service) {
        Map<String, FileEntry> files = new LinkedHashMap<>();
        for (FileEntry file : service.list(ENV_FILE)) {
            file.item().attempt(() -> service.sources().resolve(file.path())).ifPresent(path -> {
                // Compose compares paths as they are written, but those from other files relative to the project.
                String spelling = file.path().startsWith("/")
                        ? service.sources().directory().relativize(path).toString()
                        : file.path();
                files.put(spelling, new FileEntry(file.item(), path.toString(), file.required(), file.raw()));
            });
        }
        return files.values();
    }
}
