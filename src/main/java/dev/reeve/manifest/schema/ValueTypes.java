package dev.reeve.manifest.schema;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.ByteSize;
import dev.reeve.base.value.Durations;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.text.YamlField;
import dev.reeve.manifest.text.YamlFields;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.Stream;

/** The common value types. A parser throws {@link InvalidValueException} for invalid text. */
public final class ValueTypes {
    public static final ValueType<String> TEXT = text(text -> text);
    public static final ValueType<Boolean> BOOLEAN = scalar(SchemaNode.BOOLEAN, Values::bool);
    public static final ValueType<Duration> DURATION = scalar(SchemaNode.DURATION, Durations::parse);
    public static final ValueType<Duration> POSITIVE_DURATION = scalar(SchemaNode.DURATION, Durations::parsePositive);
    public static final ValueType<ByteSize> SIZE = scalar(SchemaNode.SIZE, ByteSize::parse);

    /** A path on the host, relative to the manifest's directory. */
    public static final ValueType<Path> HOST_PATH =
            text((text, section) -> section.sources().resolve(text));

    private ValueTypes() {}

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
        List<String> names =
                Stream.of(type.getEnumConstants()).map(Values::name).toList();
        return scalar(SchemaNode.keywords(names), text -> Values.keyword(text, type));
    }

    /** A mapping with declared keys. {@code reader} calls {@link Section#finish}. */
    public static <T> ValueType<T> mapping(KeySet<?> keys, Function<Section, Optional<T>> reader) {
        return new ValueType<>(
                SchemaNode.of(keys), (field, section) -> reader.apply(section.nested(field.fields(), keys)));
    }

    /** A mapping with declared keys, which is empty if it is absent. */
    public static ValueType<Section> section(KeySet<?> keys) {
        return new ValueType<>(SchemaNode.of(keys), mapping(keys, Optional::of).parser(), true);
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
}
