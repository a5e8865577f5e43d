package dev.reeve.manifest;

import static java.util.Objects.requireNonNull;

import dev.reeve.manifest.spec.InvalidValueException;
import dev.reeve.manifest.spec.Values;
import dev.reeve.manifest.text.Node;
import dev.reeve.manifest.text.Problems;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * A value in the manifest, read as the type that the schema wants. A mistake is reported and reads as absent.
 *
 * @param path the keys that lead to it, for messages
 */
record Field(String path, Node node, Problems problems) {
    <T> Optional<T> as(Function<String, T> parser) {
        if (!(node instanceof Node.Scalar scalar)) {
            expected("a single value");
            return Optional.empty();
        }
        if (scalar.text().indexOf('\0') >= 0) {
            error("A value cannot hold a NUL character.");
            return Optional.empty();
        }
        return attempt(() -> parser.apply(scalar.text()));
    }

    Optional<String> text() {
        return as(text -> text);
    }

    /** Reports here what {@code maker} refuses. */
    <T> Optional<T> attempt(Supplier<T> maker) {
        try {
            return Optional.of(maker.get());
        } catch (InvalidValueException invalid) {
            error(requireNonNull(invalid.getMessage()));
            return Optional.empty();
        }
    }

    List<Field> items() {
        if (node instanceof Node.Sequence sequence) {
            return sequence.items().stream()
                    .map(item -> new Field(path, item, problems))
                    .toList();
        }
        expected("a list");
        return List.of();
    }

    /** The items of a list, or else this value alone. */
    List<Field> oneOrMore() {
        return node instanceof Node.Sequence ? items() : List.of(this);
    }

    /** Of a list, or of this value alone. */
    <T> List<T> each(Function<String, T> parser) {
        return oneOrMore().stream().flatMap(item -> item.as(parser).stream()).toList();
    }

    Fields fields() {
        if (node instanceof Node.Mapping mapping) {
            return new Fields(path, mapping, problems);
        }
        boolean misshapen = !(node instanceof Node.Empty);
        if (misshapen) {
            expected("a mapping of keys to values");
        }
        return new Fields(path, new Node.Mapping(Map.of(), node.position()), problems, misshapen);
    }

    void error(String message) {
        problems.error(node.position(), path + ": " + message);
    }

    void warn(String message) {
        problems.warn(node.position(), path + ": " + message);
    }

    private void expected(String shape) {
        switch (node) {
            case Node.Scalar scalar -> error("Expected " + shape + ", not " + Values.quote(scalar.text()) + ".");
            case Node.Sequence _ -> error("Expected " + shape + ", not a list.");
            case Node.Mapping _ -> error("Expected " + shape + ", not a mapping.");
            case Node.Empty _ -> error("Expected " + shape + ", but there is none.");
            case Node.Broken _ -> {}
        }
    }
}
