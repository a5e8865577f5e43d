package dev.reeve.manifest.schema;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.ByteSize;
import dev.reeve.base.value.Durations;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.text.YamlField;
import dev.reeve.manifest.text.YamlFields;
import dev.reeve.manifest.text.YamlNode;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * How a key's value is written: its JSON Schema together with its parser. A parser of text throws
 * {@link InvalidValueException} if the text is invalid.
 *
 * @param emptyIfAbsent whether an absent key is read as an empty mapping
 */
public record ValueType<T>(
        SchemaNode schema, BiFunction<YamlField, Section, Optional<T>> parser, boolean emptyIfAbsent) {
    public static final ValueType<String> TEXT = text(text -> text);
    public static final ValueType<Boolean> BOOLEAN = scalar(SchemaNode.BOOLEAN, Values::bool);
    public static final ValueType<Duration> DURATION = scalar(SchemaNode.DURATION, Durations::parse);
    public static final ValueType<Duration> POSITIVE_DURATION = scalar(SchemaNode.DURATION, Durations::parsePositive);
    public static final ValueType<ByteSize> SIZE = scalar(SchemaNode.SIZE, ByteSize::parse);

    /** A path on the host, relative to the manifest's directory. */
    public static final ValueType<Path> HOST_PATH =
            text((text, section) -> section.sources().resolve(text));

    public ValueType(SchemaNode schema, BiFunction<YamlField, Section, Optional<T>> parser) {
        this(schema, parser, false);
    }

    public static <T> ValueType<T> scalar(SchemaNode schema, Function<String, T> parser) {
        return new ValueType<>(schema, (field, _) -> field.as(parser));
    }

    public static <T> ValueType<T> text(Function<String, T> parser) {
        return scalar(SchemaNode.TEXT, parser);
    }

    /** For a parser that needs other keys of the section, or its context. */
    public static <T> ValueType<T> text(BiFunction<String, Section, T> parser) {
        return new ValueType<>(SchemaNode.TEXT, (field, section) -> field.as(text -> parser.apply(text, section)));
    }

    public static ValueType<Integer> integer(int least, int most) {
        return scalar(SchemaNode.INTEGER, text -> Values.integer(text, least, most));
    }

    public static ValueType<Double> decimal(int least, int most) {
        return scalar(SchemaNode.NUMBER, text -> Values.decimal(text, least, most));
    }

    public static ValueType<ByteSize> size(String least, String most) {
        return scalar(SchemaNode.SIZE, text -> ByteSize.parse(text, least, most));
    }

    public static ValueType<String> keyword(String... choices) {
        return scalar(SchemaNode.keywords(List.of(choices)), text -> Values.keyword(text, List.of(choices)));
    }

    public static <E extends Enum<E>> ValueType<E> keyword(Class<E> type) {
        return keyword(type, Values::name);
    }

    public static <E extends Enum<E>> ValueType<E> keyword(Class<E> type, Function<E, String> spelling) {
        List<String> names = Stream.of(type.getEnumConstants()).map(spelling).toList();
        return keyword(names.toArray(String[]::new)).map(name -> type.getEnumConstants()[names.indexOf(name)]);
    }

    /** A mapping with declared keys. Its unknown and unsupported keys are reported before {@code reader} runs. */
    public static <T> ValueType<T> mapping(KeySet<?> keys, Function<Section, Optional<T>> reader) {
        return new ValueType<>(SchemaNode.of(keys), (field, parent) -> {
            Section section = parent.nested(field.fields(), keys);
            section.finish();
            return reader.apply(section);
        });
    }

    /** A mapping with declared keys, which is empty if it is absent. Its reader must call {@link Section#finish}. */
    public static ValueType<Section> section(KeySet<?> keys) {
        return named(SchemaNode.of(keys), (fields, parent) -> parent.nested(fields, keys));
    }

    /** A mapping whose keys are names that the user chooses. It is empty if it is absent. */
    public static <T> ValueType<T> named(SchemaNode schema, BiFunction<YamlFields, Section, T> reader) {
        return new ValueType<>(schema, (field, section) -> Optional.of(reader.apply(field.fields(), section)), true);
    }

    public static ValueType<YamlFields> named(SchemaNode schema) {
        return named(schema, (entries, _) -> entries);
    }

    /** A value that cannot be parsed without information from elsewhere in the project. */
    public static ValueType<YamlField> unparsed(SchemaNode schema) {
        return new ValueType<>(schema, (field, _) -> Optional.of(field));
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
        ValueType<T> longForm = mapping(keys, reader);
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
