package dev.reeve.importing;

import static java.util.Objects.requireNonNull;

import dev.reeve.manifest.spec.InvalidValueException;
import dev.reeve.manifest.spec.Spelling;
import dev.reeve.manifest.spec.Values;
import dev.reeve.manifest.text.Node;
import dev.reeve.manifest.text.Position;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;

/** A section or a mapping of the source. It remembers which keys were read, so that none of the rest goes unmentioned. */
final class Keys {
    /** Makes {@link Dollars} text of a value as it was written. Throws {@link InvalidValueException}. */
    interface Expansion {
        String apply(String key, Node.Scalar value);
    }

    private final String path;
    private final Node.Mapping mapping;
    private final Draft draft;
    private final Expansion expansion;
    private final Map<String, String> variables;
    private final Set<String> known;

    /** {@code variables} fill in the values that must be known now. */
    Keys(String path, Node.Mapping mapping, Draft draft, Expansion expansion, Map<String, String> variables) {
        this(path, mapping, draft, expansion, variables, new LinkedHashSet<>());
    }

    private Keys(
            String path,
            Node.Mapping mapping,
            Draft draft,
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
    Keys expandedBy(Expansion other) {
        return new Keys(path, mapping, draft, other, variables, known);
    }

    Set<String> names() {
        return mapping.entries().keySet();
    }

    /** Empty when the key is absent or has no value. */
    Optional<Node> node(String key) {
        known.add(key);
        return Optional.ofNullable(mapping.get(key)).filter(node -> !(node instanceof Node.Empty));
    }

    boolean has(String key) {
        return node(key).isPresent();
    }

    /** As {@link Dollars} text. */
    Optional<String> text(String key) {
        return parsed(key, text -> text);
    }

    /** What {@code parser} makes of {@link Dollars} text. */
    <T> Optional<T> parsed(String key, Function<String, T> parser) {
        return node(key).flatMap(node -> scalar(key, node, parser));
    }

    /** A value that decides what is written, so that its variables cannot be left for later. */
    <T> Optional<T> value(String key, Function<String, T> parser) {
        return text(key).map(text -> settled(key, text)).flatMap(text -> {
            try {
                return Optional.of(parser.apply(text));
            } catch (InvalidValueException invalid) {
                List<String> unset = Dollars.variables(text(key).orElse("")).stream()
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
        List<String> names = Dollars.variables(text);
        if (!names.isEmpty()) {
            changed(key, "It follows " + Values.some(names) + " as that is now, and not at each start.");
        }
        return Dollars.resolve(text, position(key), variables);
    }

    List<String> texts(String key) {
        Node node = node(key).orElse(null);
        if (node instanceof Node.Sequence list) {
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
    Keys keys(String key) {
        Node node = node(key).orElse(null);
        if (node != null && !(node instanceof Node.Mapping)) {
            error(key, "Expected a mapping of keys to values.");
        }
        Node.Mapping inner = node instanceof Node.Mapping found ? found : Node.Mapping.empty(position(key));
        return new Keys(pathOf(key), inner, draft, expansion, variables);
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
    Position position(String key) {
        Node.Entry entry = mapping.entries().get(key);
        return entry == null ? mapping.position() : entry.position();
    }

    private <T> Optional<T> scalar(String key, Node node, Function<String, T> parser) {
        try {
            if (node instanceof Node.Scalar scalar) {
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
