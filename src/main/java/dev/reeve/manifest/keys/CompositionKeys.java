package dev.reeve.manifest.keys;

import static dev.reeve.manifest.schema.ValueType.HOST_PATH;
import static dev.reeve.manifest.schema.ValueType.TEXT;

import dev.reeve.manifest.schema.Key;
import dev.reeve.manifest.schema.KeySet;
import dev.reeve.manifest.schema.ReadContext;
import dev.reeve.manifest.schema.SchemaNode;
import dev.reeve.manifest.schema.Section;
import dev.reeve.manifest.schema.ValueType;
import dev.reeve.manifest.sources.ManifestSources;
import dev.reeve.manifest.text.YamlField;
import dev.reeve.manifest.text.YamlFields;
import dev.reeve.manifest.text.YamlNode;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/** {@code extends} and {@code include}. Both are read while the files are merged, before any other key. */
public final class CompositionKeys {
    /** What {@code extends} names. Each value is empty if it is absent or invalid. */
    public record Base(Optional<String> service, boolean inOtherFile, Optional<Path> file) {}

    /** An item of {@code include}. */
    public record Include(YamlField item, List<Path> paths, Optional<Path> directory, List<Path> envFiles) {}

    private static final KeySet<Base> BASE_KEYS = new KeySet<>("extends");
    private static final Key<String> SERVICE =
            BASE_KEYS.unprintedField("service", TEXT, "The service to inherit keys from.");
    private static final Key<Path> FILE =
            BASE_KEYS.unprintedField("file", HOST_PATH, "The file that defines that service. Default: this file.");
    private static final ValueType<Base> BASE = TEXT.map(name -> new Base(Optional.of(name), false, Optional.empty()))
            .orMapping(BASE_KEYS, CompositionKeys::longBase);

    static final KeySet<Base> SERVICE_KEYS = new KeySet<>("service");
    public static final Key<Base> EXTENDS = SERVICE_KEYS
            .key("extends", BASE)
            .doc("Another service whose keys this service inherits.")
            .partOfAnotherKey()
            .notPrinted();

    private static final KeySet<Include> INCLUDE_KEYS = new KeySet<>("include");
    private static final Key<List<Path>> PATH =
            INCLUDE_KEYS.unprintedField("path", HOST_PATH.set(), "The project's manifest, or several that are merged.");
    private static final Key<Path> DIRECTORY = INCLUDE_KEYS.unprintedField(
            "project_directory", HOST_PATH, "The directory that its relative paths start from.");
    private static final Key<List<Path>> ENV_FILE =
            INCLUDE_KEYS.unprintedField("env_file", HOST_PATH.set(), "Files of variables that replace its .env.");
    private static final ValueType<Include> ITEM = new ValueType<>(
                    SchemaNode.TEXT.oneOrMore(), CompositionKeys::shortInclude)
            .orMapping(INCLUDE_KEYS, CompositionKeys::longInclude);

    static final KeySet<Include> TOP_KEYS = new KeySet<>("manifest");
    public static final Key<List<Include>> INCLUDE = TOP_KEYS.key("include", ITEM.list())
            .doc("Other projects whose services are added to this one.")
            .partOfAnotherKey()
            .notPrinted();

    private CompositionKeys() {}

    public static Optional<Base> base(YamlField field, ManifestSources sources) {
        YamlFields service =
                new YamlFields("", YamlNode.Mapping.empty(field.node().position()), field.problems());
        return BASE.read(field, Section.root(service, SERVICE_KEYS, new ReadContext("", sources, null)));
    }

    public static List<Include> includes(YamlFields top, ManifestSources sources) {
        return Section.root(top, TOP_KEYS, new ReadContext("", sources, null)).list(INCLUDE);
    }

    private static Optional<Base> longBase(Section base) {
        return Optional.of(new Base(base.require(SERVICE), base.has(FILE), base.get(FILE)));
    }

    private static Optional<Include> shortInclude(YamlField item, Section top) {
        return Optional.of(new Include(item, item.each(top.sources()::resolve), Optional.empty(), List.of()));
    }

    private static Optional<Include> longInclude(Section item) {
        return Optional.of(
                new Include(item.fields().asField(), item.list(PATH), item.get(DIRECTORY), item.list(ENV_FILE)));
    }
}
