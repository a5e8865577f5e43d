package dev.reeve.manifest.schema;

import dev.reeve.manifest.text.YamlField;
import dev.reeve.manifest.text.YamlNode;
import java.util.List;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.Function;

/**
 * How a key's value is written: its JSON Schema together with its parser. {@link ValueTypes} has the common ones.
 *
 * @param emptyIfAbsent whether an absent key is read as an empty mapping
 */
public record ValueType<T>(
        SchemaNode schema, BiFunction<YamlField, Section, Optional<T>> parser, boolean emptyIfAbsent) {
    public ValueType(SchemaNode schema, BiFunction<YamlField, Section, Optional<T>> parser) {
        this(schema, parser, false);
    }

    /** {@code section} is the mapping that has the key. */
    public Optional<T> read(YamlField field, Section section) {
        return parser.apply(field, section);
    }

    public <R> ValueType<R> map(Function<T, R> change) {
        return new ValueType<>(schema, (field, section) -> read(field, section).map(change), emptyIfAbsent);
    }

    /** For a parser that accepts other forms than its type's schema describes. */
    public ValueType<T> withSchema(SchemaNode other) {
        return new ValueType<>(other, parser, emptyIfAbsent);
    }

    /** Adds a long form, which is a mapping. */
    public ValueType<T> orMapping(KeySet<?> keys, Function<Section, Optional<T>> reader) {
        ValueType<T> longForm = ValueTypes.mapping(keys, reader);
        return new ValueType<>(
                schema.or(longForm.schema()),
                (field, section) -> (field.node() instanceof YamlNode.Mapping ? longForm : this).read(field, section));
    }

    /** A list of such values. An empty list reads as absent. */
    public ValueType<List<T>> list() {
        return new ValueType<>(schema.list(), (field, section) -> readAll(field.items(), section));
    }

    /** One such value, or a list of them. An empty list reads as absent. */
    public ValueType<List<T>> oneOrMore() {
        return new ValueType<>(schema.oneOrMore(), (field, section) -> readAll(field.oneOrMore(), section));
    }

    /** Like {@link #oneOrMore}, but drops duplicates. */
    public ValueType<List<T>> set() {
        return oneOrMore().map(values -> values.stream().distinct().toList());
    }

    private Optional<List<T>> readAll(List<YamlField> items, Section section) {
        List<T> values =
                items.stream().flatMap(item -> read(item, section).stream()).toList();
        return values.isEmpty() ? Optional.empty() : Optional.of(values);
    }
}
