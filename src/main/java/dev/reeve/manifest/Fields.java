package dev.reeve.manifest;

import static java.util.Objects.requireNonNull;

import dev.reeve.manifest.spec.Spelling;
import dev.reeve.manifest.spec.Values;
import dev.reeve.manifest.text.Node;
import dev.reeve.manifest.text.Position;
import dev.reeve.manifest.text.Problems;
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
final class Fields {
    private final String path;
    private final Node.Mapping mapping;
    private final Problems problems;
    private final boolean misshapen;
    private final Set<String> known = new LinkedHashSet<>();

    Fields(String path, Node.Mapping mapping, Problems problems) {
        this(path, mapping, problems, false);
    }

    /** {@code misshapen} is true for the empty stand-in for what was not a mapping. */
    Fields(String path, Node.Mapping mapping, Problems problems, boolean misshapen) {
        this.misshapen = misshapen;
        this.path = path;
        this.mapping = mapping;
        this.problems = problems;
    }

    /** With the keys that {@code implied} adds. */
    Fields completed(UnaryOperator<Node.Mapping> implied) {
        Fields whole = new Fields(path, implied.apply(mapping), problems, misshapen);
        whole.known.addAll(known);
        return whole;
    }

    Node.Mapping mapping() {
        return mapping;
    }

    /** Empty when the key is absent or has no value. */
    Optional<Field> field(String key) {
        known.add(key);
        return Optional.ofNullable(mapping.entries().get(key))
                .filter(entry -> !(entry.value() instanceof Node.Empty))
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

    List<Field> items(String key) {
        return field(key).map(Field::items).orElse(List.of());
    }

    /** The values of a list, each once, or one value alone. */
    <T> List<T> each(String key, Function<String, T> parser) {
        return field(key)
                .map(field -> field.each(parser).stream().distinct().toList())
                .orElse(List.of());
    }

    /** A mapping of the user's own keys to text, which is empty where a key has no value. */
    Map<String, String> texts(String key) {
        Fields all = fields(key);
        Map<String, String> texts = new TreeMap<>();
        for (Node.Entry entry : all.entries()) {
            all.keyOf(entry)
                    .text()
                    .flatMap(_ -> entry.value() instanceof Node.Empty
                            ? Optional.of("")
                            : all.valueOf(entry).text())
                    .ifPresent(text -> texts.put(entry.key(), text));
        }
        return texts;
    }

    /** The mapping under a key; an empty one if there is none. */
    Fields fields(String key) {
        return field(key).map(Field::fields).orElseGet(() -> none(key));
    }

    /** Stands for a mapping under a key that has none. */
    Fields none(String key) {
        return new Fields(pathOf(key), Node.Mapping.empty(mapping.position()), problems);
    }

    /** As if this mapping held one key, without a value. */
    Fields only(String key) {
        return new Fields(
                path, Node.Mapping.empty(mapping.position()).with(key, new Node.Empty(mapping.position())), problems);
    }

    /** For a mapping whose keys are the user's own names. */
    Collection<Node.Entry> entries() {
        return mapping.entries().values();
    }

    Field valueOf(Node.Entry entry) {
        return new Field(pathOf(entry.key()), entry.value(), problems);
    }

    /** An entry's key as a value, so that mistakes in it point at it. */
    Field keyOf(Node.Entry entry) {
        return new Field(path, new Node.Scalar(entry.key(), entry.position()), problems);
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
        List<Node.Entry> unknown = entries().stream()
                .filter(entry -> !known.contains(entry.key()) && !entry.key().startsWith("x-"))
                .toList();
        for (Node.Entry entry : unknown) {
            if (!problems.isFull()) {
                String place = path.isEmpty() ? " at the top level." : " in " + path + ".";
                problems.error(
                        entry.position(),
                        "Unknown key " + Values.quote(entry.key()) + place + Spelling.hint(entry.key(), known));
            }
        }
        return unknown.isEmpty() && !misshapen;
    }

    private Position positionOf(String key) {
        return requireNonNull(mapping.entries().get(key)).position();
    }

    private String pathOf(String key) {
        return path.isEmpty() ? key : path + "." + key;
    }
}
