package dev.reeve.manifest;

import static java.util.Objects.requireNonNull;

import dev.reeve.base.value.Spelling;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.text.Problems;
import dev.reeve.manifest.text.SourcePosition;
import dev.reeve.manifest.text.YamlNode;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/** A mapping in the manifest. It remembers which keys were asked for, so that it can name the rest as unknown. */
final class YamlFields {
    private final String path;
    private final YamlNode.Mapping mapping;
    private final Problems problems;
    private final boolean misshapen;
    private final Set<String> known = new LinkedHashSet<>();

    YamlFields(String path, YamlNode.Mapping mapping, Problems problems) {
        this(path, mapping, problems, false);
    }

    /** {@code misshapen} is true for the empty stand-in for what was not a mapping. */
    YamlFields(String path, YamlNode.Mapping mapping, Problems problems, boolean misshapen) {
        this.misshapen = misshapen;
        this.path = path;
        this.mapping = mapping;
        this.problems = problems;
    }

    /** With the keys that {@code implied} adds. */
    YamlFields completed(UnaryOperator<YamlNode.Mapping> implied) {
        YamlFields whole = new YamlFields(path, implied.apply(mapping), problems, misshapen);
        whole.known.addAll(known);
        return whole;
    }

    YamlNode.Mapping mapping() {
        return mapping;
    }

    /** Empty when the key is absent or has no value. */
    Optional<YamlField> field(String key) {
        known.add(key);
        return Optional.ofNullable(mapping.entries().get(key))
                .filter(entry -> !(entry.value() instanceof YamlNode.Empty))
                .map(this::valueOf);
    }

    <T> Optional<T> get(String key, Function<String, T> parser) {
        return field(key).flatMap(field -> field.as(parser));
    }

    <T> Optional<T> require(String key, Function<String, T> parser) {
        if (field(key).isEmpty()) {
            error("'" + key + "' is missing.");
        }
        return get(key, parser);
    }

    List<YamlField> items(String key) {
        return field(key).map(YamlField::items).orElse(List.of());
    }

    /** The values of a list, each once, or one value alone. */
    <T> List<T> each(String key, Function<String, T> parser) {
        return field(key)
                .map(field -> field.each(parser).stream().distinct().toList())
                .orElse(List.of());
    }

    /** A mapping of the user's own keys to text, which is empty where a key has no value. */
    Map<String, String> texts(String key) {
        YamlFields all = fields(key);
        Map<String, String> texts = new TreeMap<>();
        for (YamlNode.Entry entry : all.entries()) {
            all.keyOf(entry)
                    .text()
                    .flatMap(_ -> entry.value() instanceof YamlNode.Empty
                            ? Optional.of("")
                            : all.valueOf(entry).text())
                    .ifPresent(text -> texts.put(entry.key(), text));
        }
        return texts;
    }

    /** The mapping under a key; an empty one if there is none. */
    YamlFields fields(String key) {
        return field(key).map(YamlField::fields).orElseGet(() -> none(key));
    }

    /** Stands for a mapping under a key that has none. */
    YamlFields none(String key) {
        return new YamlFields(pathOf(key), YamlNode.Mapping.empty(mapping.position()), problems);
    }

    /** As if this mapping held one key, without a value. */
    YamlFields only(String key) {
        return new YamlFields(
                path,
                YamlNode.Mapping.empty(mapping.position()).with(key, new YamlNode.Empty(mapping.position())),
                problems);
    }

    /** For a mapping whose keys are the user's own names. */
    Collection<YamlNode.Entry> entries() {
        return mapping.entries().values();
    }

    YamlField valueOf(YamlNode.Entry entry) {
        return new YamlField(pathOf(entry.key()), entry.value(), problems);
    }

    /** An entry's key as a value, so that mistakes in it point at it. */
    YamlField keyOf(YamlNode.Entry entry) {
        return new YamlField(path, new YamlNode.Scalar(entry.key(), entry.position()), problems);
    }

    /** Reports a key that would change how the service behaves, and that Reeve cannot honour. */
    void refuse(String key, String reason) {
        field(key).ifPresent(field -> problems.error(positionOf(key), field.path() + ": " + reason));
    }

    /** Warns of a cosmetic key that Reeve does not honour. */
    void ignore(String key, String reason) {
        field(key).ifPresent(field -> problems.warn(positionOf(key), field.path() + " is ignored: " + reason));
    }

    void error(String message) {
        problems.error(mapping.position(), path + ": " + message);
    }

    /** Call last. Returns false after a mistake that may also be why a key is missing. */
    boolean rejectUnknown() {
        List<YamlNode.Entry> unknown = entries().stream()
                .filter(entry -> !known.contains(entry.key()) && !entry.key().startsWith("x-"))
                .toList();
        for (YamlNode.Entry entry : unknown) {
            if (!problems.isFull()) {
                String place = path.isEmpty() ? " at the top level." : " in " + path + ".";
                problems.error(
                        entry.position(),
                        "Unknown key " + Values.quote(entry.key()) + place + Spelling.hint(entry.key(), known));
            }
        }
        return unknown.isEmpty() && !misshapen;
    }

    private SourcePosition positionOf(String key) {
        return requireNonNull(mapping.entries().get(key)).position();
    }

    private String pathOf(String key) {
        return path.isEmpty() ? key : path + "." + key;
    }
}
