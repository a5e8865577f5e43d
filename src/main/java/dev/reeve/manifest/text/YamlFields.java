package dev.reeve.manifest.text;

import static java.util.Objects.requireNonNull;

import dev.reeve.base.value.Spelling;
import dev.reeve.base.value.Values;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/** A mapping in a YAML file. It remembers which keys were read, so that it can report the others as unknown. */
public final class YamlFields {
    /** {@code key} is the name as a value, so that an error can be reported at the key. */
    public record Entry(String name, YamlField key, YamlField value) {}

    private final String path;
    private final YamlNode.Mapping mapping;
    private final Problems problems;
    private final boolean wrongShape;
    private final Set<String> known = new LinkedHashSet<>();

    public YamlFields(String path, YamlNode.Mapping mapping, Problems problems) {
        this(path, mapping, problems, false);
    }

    /** {@code wrongShape} is true if this empty mapping replaces a value that was not a mapping. */
    YamlFields(String path, YamlNode.Mapping mapping, Problems problems, boolean wrongShape) {
        this.wrongShape = wrongShape;
        this.path = path;
        this.mapping = mapping;
        this.problems = problems;
    }

    /** A mapping without keys, from which every setting reads as its default. */
    public static YamlFields empty() {
        return new YamlFields("", YamlNode.Mapping.empty(SourceFile.EMPTY.at(0)), new Problems());
    }

    public YamlFields with(UnaryOperator<YamlNode.Mapping> change) {
        return new YamlFields(path, change.apply(mapping), problems, wrongShape);
    }

    public YamlField asField() {
        return new YamlField(path, mapping, problems);
    }

    public YamlNode.Mapping mapping() {
        return mapping;
    }

    /** Empty when the key is absent or has no value. */
    public Optional<YamlField> field(String key) {
        known.add(key);
        return find(key);
    }

    /** Like {@link #field}, but does not mark the key as known. */
    public Optional<YamlField> find(String key) {
        return Optional.ofNullable(mapping.get(key))
                .map(node -> valueOf(key, node))
                .filter(field -> !field.isEmpty());
    }

    public <T> Optional<T> get(String key, Function<String, T> parser) {
        return field(key).flatMap(field -> field.as(parser));
    }

    /** Parses the value. If it is absent or invalid, parses {@code defaultText} instead. */
    public <T> T get(String key, Function<String, T> parser, String defaultText) {
        return get(key, parser).orElseGet(() -> parser.apply(defaultText));
    }

    public <T> Optional<T> require(String key, Function<String, T> parser) {
        if (field(key).isEmpty()) {
            error("'" + key + "' is missing.");
        }
        return get(key, parser);
    }

    public List<YamlField> items(String key) {
        return field(key).map(YamlField::items).orElse(List.of());
    }

    /** Parses one value or a list of them, and drops duplicates. */
    public <T> List<T> each(String key, Function<String, T> parser) {
        return field(key)
                .map(field -> field.each(parser).stream().distinct().toList())
                .orElse(List.of());
    }

    /** Reads every value as text. A key without a value maps to the empty string. */
    public Map<String, String> texts() {
        Map<String, String> texts = new TreeMap<>();
        for (Entry entry : entries()) {
            entry.key
                    .text()
                    .flatMap(_ -> entry.value.isEmpty() ? Optional.of("") : entry.value.text())
                    .ifPresent(text -> texts.put(entry.name, text));
        }
        return texts;
    }

    /** The mapping under a key; an empty one if there is none. */
    public YamlFields fields(String key) {
        return field(key).orElseGet(() -> absent(key)).fields();
    }

    /** The value of a key that is present, even if it is empty. */
    public YamlField valueOf(String key) {
        return valueOf(key, requireNonNull(mapping.get(key)));
    }

    /** An empty value for a key that is absent, at the position of this mapping. */
    public YamlField absent(String key) {
        return valueOf(key, new YamlNode.Empty(mapping.position()));
    }

    /** For a mapping whose keys are names that the user chooses. */
    public List<Entry> entries() {
        return mapping.entries().values().stream()
                .map(entry -> new Entry(entry.key(), keyOf(entry), valueOf(entry.key(), entry.value())))
                .toList();
    }

    /** The entries, except those that begin with {@code x-}, which Compose leaves to the user. */
    public List<Entry> definitions() {
        return entries().stream().filter(entry -> !entry.name.startsWith("x-")).toList();
    }

    public Set<String> names() {
        return mapping.entries().keySet();
    }

    private YamlField valueOf(String key, YamlNode node) {
        return new YamlField(pathOf(key), node, problems);
    }

    private YamlField keyOf(YamlNode.Entry entry) {
        return new YamlField(path, new YamlNode.Scalar(entry.key(), entry.position()), problems);
    }

    /** Reports a key that would change how the service behaves, and that Reeve cannot honour. */
    public void refuse(String key, String reason) {
        field(key).ifPresent(field -> problems.error(positionOf(key), field.path() + ": " + reason));
    }

    /** Warns about a cosmetic key that Reeve does not honour. */
    public void ignore(String key, String reason) {
        field(key).ifPresent(field -> problems.warn(positionOf(key), field.path() + " is ignored: " + reason));
    }

    public void error(String message) {
        problems.error(mapping.position(), path + ": " + message);
    }

    /** Call last. Returns false after an error that may also be the reason why a key is missing. */
    public boolean rejectUnknown() {
        return rejectUnknown(known);
    }

    public boolean rejectUnknown(Set<String> allowed) {
        List<String> unknown = names().stream()
                .filter(key -> !allowed.contains(key) && !key.startsWith("x-"))
                .toList();
        for (String key : unknown) {
            if (!problems.isFull()) {
                String place = path.isEmpty() ? " at the top level." : " in " + path + ".";
                problems.error(
                        positionOf(key), "Unknown key " + Values.quote(key) + place + Spelling.hint(key, allowed));
            }
        }
        return unknown.isEmpty() && !wrongShape;
    }

    private SourcePosition positionOf(String key) {
        return requireNonNull(mapping.entries().get(key)).position();
    }

    public String pathOf(String key) {
        return path.isEmpty() ? key : path + "." + key;
    }
}
