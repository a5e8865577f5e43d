package dev.reeve.manifest.importing;

import static java.util.Objects.requireNonNull;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.Spelling;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.text.SourcePosition;
import dev.reeve.manifest.text.YamlNode;
import dev.reeve.manifest.text.YamlNode.Mapping;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * A section or mapping of the source. It tracks which keys were read, so that the rest can be reported.
 *
 * @param variables expand the values that must be known at import time
 * @param known the keys that have been read
 */
record SourceSection(
        String path,
        Mapping mapping,
        ManifestDraft draft,
        Expansion expansion,
        Map<String, String> variables,
        Set<String> known) {
    /** Converts a source value to {@link InterpolatedText}, or throws {@link InvalidValueException}. */
    interface Expansion {
        String apply(String key, YamlNode.Scalar value);
    }

    static SourceSection of(
            String path, Mapping keys, ManifestDraft draft, Expansion expansion, Map<String, String> variables) {
        return new SourceSection(path, keys, draft, expansion, variables, new LinkedHashSet<>());
    }

    SourceSection expandedBy(Expansion other) {
        return new SourceSection(path, mapping, draft, other, variables, known);
    }

    Set<String> names() {
        return mapping.entries().keySet();
    }

    /** Empty when the key is absent or has no value. */
    Optional<YamlNode> node(String key) {
        known.add(key);
        return Optional.ofNullable(mapping.get(key)).filter(node -> !(node instanceof YamlNode.Empty));
    }

    boolean has(String key) {
        return node(key).isPresent();
    }

    /** Returns a value as {@link InterpolatedText}. */
    Optional<String> text(String key) {
        return parsed(key, text -> text);
    }

    /** Parses a value without expanding its variables. */
    <T> Optional<T> parsed(String key, Function<String, T> parser) {
        return node(key).flatMap(node -> scalar(key, node, parser));
    }

    /** Parses a value that the import depends on, so its variables are expanded now. */
    <T> Optional<T> value(String key, Function<String, T> parser) {
        return text(key).map(text -> resolveNow(key, text)).flatMap(text -> {
            try {
                return Optional.of(parser.apply(text));
            } catch (InvalidValueException invalid) {
                List<String> unset = InterpolatedText.variables(text(key).orElse("")).stream()
                        .filter(name -> !variables.containsKey(name))
                        .toList();
                String advice = "This value is needed during the import. Set " + Values.listAbbreviated(unset)
                        + ", and import again.";
                error(key, unset.isEmpty() ? requireNonNull(invalid.getMessage()) : advice);
                return Optional.empty();
            }
        });
    }

    boolean flag(String key) {
        return value(key, Values::bool).orElse(false);
    }

    Optional<Integer> number(String key, int least, int most) {
        return value(key, text -> Values.integer(text, least, most));
    }

    /** Expands variables with their current values, and warns if there are any. */
    String resolveNow(String key, String text) {
        List<String> names = InterpolatedText.variables(text);
        if (!names.isEmpty()) {
            changed(
                    key,
                    "It uses the current value of " + Values.listAbbreviated(names) + ", not the value at each start.");
        }
        return InterpolatedText.resolve(text, variables);
    }

    List<String> texts(String key) {
        YamlNode node = node(key).orElse(null);
        if (node instanceof YamlNode.Sequence list) {
            return list.items().stream()
                    .flatMap(item -> scalar(key, item, text -> text).stream())
                    .toList();
        }
        if (node != null) {
            error(key, "Expected a list.");
        }
        return List.of();
    }

    /** Returns the mapping under a key, or an empty one. */
    SourceSection keys(String key) {
        YamlNode node = node(key).orElse(null);
        if (node != null && !(node instanceof Mapping)) {
            error(key, "Expected a mapping of keys to values.");
        }
        Mapping inner = node instanceof Mapping found ? found : Mapping.empty(position(key));
        return of(pathOf(key), inner, draft, expansion, variables);
    }

    /** Reports the key as left out, if it is present. */
    void leftOut(String key, String reason) {
        if (has(key)) {
            draft.leftOut(position(key), pathOf(key), reason);
        }
    }

    /** Reports several keys. Each key of the map is a space-separated list of keys with the same reason. */
    void leftOut(Map<String, String> reasons) {
        new TreeMap<>(reasons)
                .forEach((keys, reason) -> Stream.of(keys.split(" ", -1)).forEach(key -> leftOut(key, reason)));
    }

    void changed(String key, String reason) {
        draft.changed(position(key), pathOf(key), reason);
    }

    void error(String key, String message) {
        draft.problems().error(position(key), pathOf(key) + ": " + message);
    }

    /** Reports the keys that have not been read. Call it last. */
    void reportUnread() {
        List<String> read = List.copyOf(known);
        for (String key : names()) {
            if (!read.contains(key) && !key.startsWith("x-")) {
                draft.leftOut(position(key), pathOf(key), "Reeve does not know this key." + Spelling.hint(key, read));
            }
        }
    }

    /** Returns the position of a key, or of the mapping if the key is absent. */
    SourcePosition position(String key) {
        YamlNode.Entry entry = mapping.entries().get(key);
        return entry == null ? mapping.position() : entry.position();
    }

    private <T> Optional<T> scalar(String key, YamlNode node, Function<String, T> parser) {
        try {
            if (node instanceof YamlNode.Scalar scalar) {
                return Optional.of(parser.apply(expansion.apply(key, scalar)));
            }
            throw new InvalidValueException("Expected text here. If it contains ': ', put it in quotes.");
        } catch (InvalidValueException invalid) {
            draft.problems().error(node.position(), pathOf(key) + ": " + invalid.getMessage());
            return Optional.empty();
        }
    }

    private String pathOf(String key) {
        return path.isEmpty() ? key : path + (path.endsWith("]") ? " " : ".") + key;
    }
}
