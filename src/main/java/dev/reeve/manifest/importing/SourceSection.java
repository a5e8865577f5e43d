package dev.reeve.manifest.importing;

import static java.util.Objects.requireNonNull;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.Spelling;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.text.SourcePosition;
import dev.reeve.manifest.text.YamlNode;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;

/** A section or a mapping of the source. It remembers which keys were read, so that none of the rest goes unmentioned. */
final class SourceSection {
    /** Makes {@link InterpolatedText} text of a value as it was written. Throws {@link InvalidValueException}. */
    interface Expansion {
        String apply(String key, YamlNode.Scalar value);
    }

    private final String path;
    private final YamlNode.Mapping mapping;
    private final ManifestDraft draft;
    private final Expansion expansion;
    private final Map<String, String> variables;
    private final Set<String> known;

    /** {@code variables} fill in the values that must be known now. */
    SourceSection(
            String path,
            YamlNode.Mapping mapping,
            ManifestDraft draft,
            Expansion expansion,
            Map<String, String> variables) {
        this(path, mapping, draft, expansion, variables, new LinkedHashSet<>());
    }

    private SourceSection(
            String path,
            YamlNode.Mapping mapping,
            ManifestDraft draft,
            Expansion expansion,
            Map<String, String> variables,
            Set<String> known) {
        this.path = path;
        this.mapping = mapping;
        this.draft = draft;
        this.expansion = expansion;
        this.variables = variables;
        this.known = known;
    }

    /** The same keys, whose values are expanded otherwise. */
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

    /** As {@link InterpolatedText} text. */
    Optional<String> text(String key) {
        return parsed(key, text -> text);
    }

    /** What {@code parser} makes of {@link InterpolatedText} text. */
    <T> Optional<T> parsed(String key, Function<String, T> parser) {
        return node(key).flatMap(node -> scalar(key, node, parser));
    }

    /** A value that decides what is written, so that its variables cannot be left for later. */
    <T> Optional<T> value(String key, Function<String, T> parser) {
        return text(key).map(text -> settled(key, text)).flatMap(text -> {
            try {
                return Optional.of(parser.apply(text));
            } catch (InvalidValueException invalid) {
                List<String> unset = InterpolatedText.variables(text(key).orElse("")).stream()
                        .filter(name -> !variables.containsKey(name))
                        .toList();
                error(
                        key,
                        unset.isEmpty()
                                ? requireNonNull(invalid.getMessage())
                                : "This must be known now. Set " + Values.some(unset) + ", and import again.");
                return Optional.empty();
            }
        });
    }

    Optional<Integer> number(String key, int least, int most) {
        return value(key, text -> Values.integer(text, least, most));
    }

    /** With its variables as they are now. */
    String settled(String key, String text) {
        List<String> names = InterpolatedText.variables(text);
        if (!names.isEmpty()) {
            changed(key, "It follows " + Values.some(names) + " as that is now, and not at each start.");
        }
        return InterpolatedText.resolve(text, position(key), variables);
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

    /** The mapping under a key; an empty one if there is none. */
    SourceSection keys(String key) {
        YamlNode node = node(key).orElse(null);
        if (node != null && !(node instanceof YamlNode.Mapping)) {
            error(key, "Expected a mapping of keys to values.");
        }
        YamlNode.Mapping inner = node instanceof YamlNode.Mapping found ? found : YamlNode.Mapping.empty(position(key));
        return new SourceSection(pathOf(key), inner, draft, expansion, variables);
    }

    /** Lists the key, if it is there. */
    void leftOut(String key, String reason) {
        if (has(key)) {
            draft.leftOut(position(key), pathOf(key), reason);
        }
    }

    /** The same for each key of a table, in which keys with one reason are parted by spaces. */
    void leftOut(Map<String, String> reasons) {
        reasons.forEach((keys, reason) -> Stream.of(keys.split(" ", -1)).forEach(key -> leftOut(key, reason)));
    }

    void changed(String key, String reason) {
        draft.changed(position(key), pathOf(key), reason);
    }

    void error(String key, String message) {
        draft.problems().error(position(key), pathOf(key) + ": " + message);
    }

    /** Call last. */
    void listUnread() {
        List<String> read = List.copyOf(known);
        for (String key : names()) {
            if (!read.contains(key) && !key.startsWith("x-")) {
                draft.leftOut(position(key), pathOf(key), "Reeve does not know this key." + Spelling.hint(key, read));
            }
        }
    }

    /** Of a key, or of the whole mapping if it lacks the key. */
    SourcePosition position(String key) {
        YamlNode.Entry entry = mapping.entries().get(key);
        return entry == null ? mapping.position() : entry.position();
    }

    private <T> Optional<T> scalar(String key, YamlNode node, Function<String, T> parser) {
        try {
            if (node instanceof YamlNode.Scalar scalar) {
                return Optional.of(parser.apply(expansion.apply(key, scalar)));
            }
            throw new InvalidValueException("Expected text here. If it holds ': ', put it in quotes.");
        } catch (InvalidValueException invalid) {
            draft.problems().error(node.position(), pathOf(key) + ": " + invalid.getMessage());
            return Optional.empty();
        }
    }

    private String pathOf(String key) {
        return path.isEmpty() ? key : path + (path.endsWith("]") ? " " : ".") + key;
    }
}
