package dev.reeve.manifest.text;

import static java.util.Objects.requireNonNull;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.Values;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;

/** A YAML value, with its path of keys for messages. An invalid or misshapen value is reported, and reads as absent. */
public record YamlField(String path, YamlNode node, Problems problems) {
    public <T> Optional<T> as(Function<String, T> parser) {
        if (!(node instanceof YamlNode.Scalar scalar)) {
            expected("a single value");
            return Optional.empty();
        }
        if (scalar.text().indexOf('\0') >= 0) {
            error("A value cannot contain a NUL character.");
            return Optional.empty();
        }
        return attempt(() -> parser.apply(scalar.text()));
    }

    /** Whether the key is written without a value. */
    public boolean isEmpty() {
        return node instanceof YamlNode.Empty;
    }

    public Optional<String> text() {
        return as(text -> text);
    }

    /** Reports an {@link InvalidValueException} from {@code supplier} at this value. */
    public <T> Optional<T> attempt(Supplier<T> supplier) {
        try {
            return Optional.of(supplier.get());
        } catch (InvalidValueException invalid) {
            error(requireNonNull(invalid.getMessage()));
            return Optional.empty();
        }
    }

    public List<YamlField> items() {
        if (node instanceof YamlNode.Sequence sequence) {
            return sequence.items().stream()
                    .map(item -> new YamlField(path, item, problems))
                    .toList();
        }
        expected("a list");
        return List.of();
    }

    /** The items of a list, or else this value alone. */
    public List<YamlField> oneOrMore() {
        return node instanceof YamlNode.Sequence ? items() : List.of(this);
    }

    /** Parses the items of a list, or else this value alone. */
    public <T> List<T> each(Function<String, T> parser) {
        return oneOrMore().stream().flatMap(item -> item.as(parser).stream()).toList();
    }

    public YamlFields fields() {
        if (node instanceof YamlNode.Mapping mapping) {
            return new YamlFields(path, mapping, problems);
        }
        if (!isEmpty()) {
            expected("a mapping of keys to values");
        }
        return new YamlFields(path, YamlNode.Mapping.empty(node.position()), problems, !isEmpty());
    }

    public void error(String message) {
        problems.error(node.position(), path + ": " + message);
    }

    public void warn(String message) {
        problems.warn(node.position(), path + ": " + message);
    }

    private void expected(String shape) {
        switch (node) {
            case YamlNode.Scalar scalar -> error("Expected " + shape + ", not " + Values.quote(scalar.text()) + ".");
            case YamlNode.Sequence _ -> error("Expected " + shape + ", not a list.");
            case YamlNode.Mapping _ -> error("Expected " + shape + ", not a mapping.");
            case YamlNode.Empty _ -> error("Expected " + shape + ", but there is none.");
            case YamlNode.Broken _ -> {}
        }
    }
}
