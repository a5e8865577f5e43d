package dev.reeve.manifest.schema;

import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Supplier;

/** Generates a JSON Schema from key declarations. */
public final class SchemaGenerator {
    private final KeySet<?> root;
    private final Map<String, Object> sources = new HashMap<>();
    private final Map<String, Object> definitions = new TreeMap<>();

    private SchemaGenerator(KeySet<?> root) {
        this.root = root;
    }

    /** Returns the schema as maps, lists, strings, numbers and booleans. */
    public static Map<String, Object> generate(String title, String description, KeySet<?> root) {
        SchemaGenerator generator = new SchemaGenerator(root);
        Map<String, Object> schema = new LinkedHashMap<>();
        schema.put("$schema", "http://json-schema.org/draft-07/schema#");
        schema.put("title", title);
        schema.putAll(generator.write(mapping(root).described(description)));
        schema.put("type", "object");
        schema.put("definitions", generator.definitions);
        return schema;
    }

    private static SchemaNode mapping(KeySet<?> keys) {
        Map<String, Object> properties = new LinkedHashMap<>();
        keys.keys().forEach(key -> properties.put(key.name(), property(key.declaration)));
        if (keys.acceptsExtension) {
            properties.put(
                    KeySet.EXTENSION, SchemaNode.of(keys).described("Reeve's keys, in a place that Docker ignores."));
        }
        return SchemaNode.mapping(properties)
                .with("patternProperties", SchemaNode.ANY_EXTENSION)
                .with("additionalProperties", false);
    }

    private static SchemaNode property(KeyBuilder<?, ?> key) {
        return key.description.isEmpty() ? key.schema : key.schema.described(key.description + key.runtimes.describe());
    }

    private Map<String, Object> write(SchemaNode node) {
        Map<String, Object> json = new LinkedHashMap<>();
        node.json().forEach((name, value) -> json.put(name, writeValue(value)));
        return json;
    }

    private Object writeValue(Object value) {
        return switch (value) {
            case SchemaNode node -> write(node);
            case List<?> items -> items.stream().map(this::writeValue).toList();
            case KeySet<?> keys -> keys == root ? "#" : define(keys.name, keys, () -> mapping(keys));
            case SchemaNode.Definition definition -> define(definition.name(), definition, definition::node);
            default -> value;
        };
    }

    private String define(String name, Object source, Supplier<SchemaNode> node) {
        Object earlier = sources.putIfAbsent(name, source);
        if (earlier == null) {
            definitions.put(name, write(node.get()));
        } else if (!earlier.equals(source)) {
            throw new IllegalStateException("two definitions are named " + name);
        }
        return "#/definitions/" + name;
    }
}
