package dev.reeve.manifest.schema;

import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** A piece of JSON Schema (draft 7). Its values are JSON values, other nodes, or the targets of {@code $ref}. */
public record SchemaNode(Map<String, Object> json) {
    /** A node that is written once, under {@code definitions}. */
    record Definition(String name, SchemaNode node) {}

    private static final List<String> MAPPING_OR_NULL = List.of("object", "null");
    static final Map<String, Object> ANY_EXTENSION = Map.of("^x-", Map.of());

    /** A variable, or no value at all, may replace any single value. */
    public static final SchemaNode VARIABLE = of("type", List.of("string", "null"), "pattern", "\\$(\\{|[A-Za-z_])")
            .named("variable");

    public static final SchemaNode TEXT =
            of("type", List.of("string", "number", "boolean", "null")).named("text");
    public static final SchemaNode BOOLEAN =
            scalar("boolean", of("type", "boolean"), "^(true|false|yes|no|on|off|y|n)$");
    public static final SchemaNode INTEGER = scalar("integer", of("type", "integer"), "^[+-]?\\d+$");
    public static final SchemaNode NUMBER = scalar("number", of("type", "number"), "^(\\d+\\.?\\d*|\\.\\d+)$");
    public static final SchemaNode SIZE =
            scalar("size", of("type", "number"), "^\\d+(\\.\\d+)? ?([kmgtKMGT]i?)?[bB]?$");
    static final SchemaNode DURATION =
            scalar("duration", of("const", 0), "^(0|((\\d+\\.?\\d*|\\.\\d+)(ns|us|µs|ms|s|m|h|d) ?)+)$");

    /** A mapping of names to text, or a list of {@code NAME=value}. */
    public static final SchemaNode ASSIGNMENTS = TEXT.byName().or(TEXT.list()).named("assignments");

    public static final SchemaNode ANY_MAPPING = of("type", MAPPING_OR_NULL);

    static final SchemaNode IGNORED = of("doNotSuggest", true)
            .described("A Compose key that Reeve ignores, with a warning.")
            .named("ignored");
    static final SchemaNode REFUSED = of("doNotSuggest", true, "type", "null")
            .with("errorMessage", "Reeve cannot honour this key.")
            .described("A Compose key that Reeve refuses.")
            .named("refused");

    /** Takes names and values in turn. */
    public static SchemaNode of(Object... pairs) {
        Map<String, Object> json = new LinkedHashMap<>();
        for (int i = 0; i < pairs.length; i += 2) {
            json.put((String) pairs[i], pairs[i + 1]);
        }
        return new SchemaNode(json);
    }

    public static SchemaNode of(KeySet<?> keys) {
        return of("$ref", keys);
    }

    public static SchemaNode mapping(Map<String, Object> properties) {
        return ANY_MAPPING.with("properties", new SchemaNode(properties));
    }

    public static SchemaNode pattern(String regex) {
        return of("type", "string", "pattern", regex);
    }

    public static SchemaNode keywords(List<String> choices) {
        return of("enum", choices).or(VARIABLE);
    }

    private static SchemaNode scalar(String name, SchemaNode typed, String quoted) {
        return typed.or(pattern(quoted)).or(VARIABLE).named(name);
    }

    public SchemaNode with(String keyword, Object value) {
        SchemaNode copy = new SchemaNode(new LinkedHashMap<>(json));
        copy.json.put(keyword, value);
        return copy;
    }

    public SchemaNode or(SchemaNode other) {
        Stream<?> own =
                json.size() == 1 && json.get("anyOf") instanceof List<?> forms ? forms.stream() : Stream.of(this);
        return of("anyOf", Stream.concat(own, Stream.of(other)).toList());
    }

    public SchemaNode list() {
        return of("type", List.of("array", "null"), "items", this);
    }

    public SchemaNode oneOrMore() {
        return or(list());
    }

    /** A mapping from names that the user chooses to such values. */
    public SchemaNode byName() {
        return of("type", MAPPING_OR_NULL, "additionalProperties", this);
    }

    /** Like {@link #byName}, but a name that begins with {@code x-} may have any value. */
    public SchemaNode byNameOrExtension() {
        return of("type", MAPPING_OR_NULL, "patternProperties", ANY_EXTENSION, "additionalProperties", this);
    }

    public SchemaNode named(String name) {
        return of("$ref", new Definition(name, this));
    }

    public SchemaNode described(String description) {
        SchemaNode copy = of("description", description);
        copy.json.putAll(json);
        return copy;
    }

    /** The mappings that this value can be or contain, without those nested in them. */
    Stream<KeySet<?>> keySets() {
        return keySetsIn(json.values());
    }

    private static Stream<KeySet<?>> keySetsIn(Object value) {
        return switch (value) {
            case KeySet<?> keys -> Stream.of(keys);
            case Definition definition -> definition.node().keySets();
            case SchemaNode node -> node.keySets();
            case Collection<?> items -> items.stream().flatMap(SchemaNode::keySetsIn);
            default -> Stream.empty();
        };
    }
}
