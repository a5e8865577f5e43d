package dev.reeve.manifest.catalog;

import static java.util.stream.Collectors.joining;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.merging.ManifestMerger;
import dev.reeve.manifest.spec.ConfigFile;
import dev.reeve.manifest.text.Problems;
import dev.reeve.manifest.text.SourcePosition;
import dev.reeve.manifest.text.YamlField;
import dev.reeve.manifest.text.YamlFields;
import dev.reeve.manifest.text.YamlNode;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.snakeyaml.engine.v2.api.Dump;
import org.snakeyaml.engine.v2.api.DumpSettings;
import org.snakeyaml.engine.v2.common.FlowStyle;
import org.snakeyaml.engine.v2.schema.CoreSchema;

/** Writes a catalogue entry's configuration file from its tree. */
final class CatalogConfigWriter {
    private static final Pattern WHOLE = Pattern.compile("-?(0|[1-9]\\d{0,30})");
    private static final Pattern DECIMAL = Pattern.compile("-?(0|[1-9]\\d{0,30})\\.\\d{1,30}");

    private enum Format {
        JSON,
        YAML,
        /** A key, a space and a value on each line. */
        LINES,
        TEXT
    }

    private CatalogConfigWriter() {}

    /** {@code extra} is the part of the file that the user adds. Empty after an error. */
    static Optional<ConfigFile> render(YamlFields file, @Nullable YamlNode extra) {
        Optional<String> name = file.require(
                "name", text -> Values.matching(text, "\\w[\\w.-]{0,99}", "is not a plain name for a file."));
        Optional<Format> format = file.require("format", text -> Values.keyword(text, Format.class));
        List<String> listenKeys = file.items("listen").stream()
                .flatMap(item -> item.text().stream())
                .toList();
        Optional<YamlField> content = file.field("content");
        if (file.rejectUnknown() && content.isEmpty()) {
            file.error("'content' is missing.");
        }
        if (name.isEmpty() || format.isEmpty() || content.isEmpty()) {
            return Optional.empty();
        }
        Problems problems = content.get().problems();
        Optional<YamlField> more =
                Optional.ofNullable(extra).map(node -> new YamlField("config.extra", node, problems));
        if (format.get() == Format.TEXT) {
            String text = Stream.concat(content.stream(), more.stream())
                    .flatMap(part -> part.text().stream())
                    .map(part -> part.endsWith("\n") ? part : part + "\n")
                    .collect(joining());
            return Optional.of(new ConfigFile(name.get(), text, ListenAddresses.inText(text)));
        }
        YamlNode.Mapping base = content.get().fields().mapping();
        YamlNode.Mapping tree = more.map(field ->
                        ManifestMerger.replacingLists(base, field.fields().mapping()))
                .orElse(base);
        String text = switch (format.get()) {
            case JSON -> json(plain(tree), "\n") + "\n";
            case YAML -> yaml(plain(tree));
            case LINES, TEXT -> lines(new YamlFields("config.extra", tree, problems));
        };
        return Optional.of(new ConfigFile(name.get(), text, ListenAddresses.inTree(tree, base, listenKeys)));
    }

    static Map<String, @Nullable Object> plain(YamlNode.Mapping mapping) {
        Map<String, @Nullable Object> values = new LinkedHashMap<>();
        mapping.entries().forEach((key, entry) -> values.put(key, plain(entry.value())));
        return values;
    }

    /** No schema is known here, so a scalar is a number or a boolean if it is written as JSON's, without quotes. */
    static @Nullable Object plain(YamlNode node) {
        return switch (node) {
            case YamlNode.Scalar(String text, boolean bare, SourcePosition _) -> bare ? typed(text) : text;
            case YamlNode.Sequence sequence ->
                sequence.items().stream().map(CatalogConfigWriter::plain).toList();
            case YamlNode.Mapping mapping -> plain(mapping);
            case YamlNode.Empty _, YamlNode.Broken _ -> null;
        };
    }

    private static Object typed(String text) {
        if (text.equalsIgnoreCase("true") || text.equalsIgnoreCase("false")) {
            return Boolean.valueOf(text);
        }
        return WHOLE.matcher(text).matches()
                ? new BigInteger(text)
                : DECIMAL.matcher(text).matches() ? new BigDecimal(text) : text;
    }

    private static String yaml(Object tree) {
        return new Dump(DumpSettings.builder()
                        .setSchema(new CoreSchema())
                        .setDefaultFlowStyle(FlowStyle.BLOCK)
                        .build())
                .dumpToString(tree);
    }

    private static String json(@Nullable Object value, String newline) {
        String inner = newline + "  ";
        return switch (value) {
            case String text ->
                text.chars()
                        .mapToObj(c -> c == '"' || c == '\\' || c < ' '
                                ? "\\u" + HexFormat.of().toHexDigits((char) c)
                                : Character.toString(c))
                        .collect(joining("", "\"", "\""));
            case List<?> items ->
                items.stream().map(item -> inner + json(item, inner)).collect(joining(",", "[", newline + "]"));
            case Map<?, ?> entries ->
                entries.entrySet().stream()
                        .map(entry -> inner + json(entry.getKey(), inner) + ": " + json(entry.getValue(), inner))
                        .collect(joining(",", "{", newline + "}"));
            case null, default -> String.valueOf(value);
        };
    }

    /** A list repeats its key. */
    private static String lines(YamlFields tree) {
        StringBuilder text = new StringBuilder();
        for (YamlFields.Entry entry : tree.entries()) {
            if (!entry.name().matches("[\\w+/.-]+")) {
                entry.key().error(Values.quote(entry.name()) + " cannot be the name of an option.");
            }
            if (!entry.value().isEmpty()) {
                entry.value()
                        .each(CatalogConfigWriter::oneLine)
                        .forEach(value -> text.append(entry.name() + " " + value + "\n"));
            }
        }
        return text.toString();
    }

    private static String oneLine(String value) {
        if (value.chars().anyMatch(Character::isISOControl)
                || value.endsWith("\\")
                || (value.contains("#") && !value.startsWith("\""))) {
            throw new InvalidValueException(
                    "This must be one line, with no '\\' at its end, and with no '#' unless the value itself is in double quotes.");
        }
        return value;
    }
}
