package dev.reeve.api.rest;

import dev.reeve.base.value.Values;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/**
 * A parameter of a route: how it is read, and how it is described.
 *
 * @param schema its JSON Schema
 */
public record RestParameter<T>(
        String name,
        Location location,
        String description,
        Map<String, Object> schema,
        Function<List<String>, T> parser) {
    public enum Location {
        PATH,
        QUERY,
        HEADER
    }

    private static final Map<String, Object> STRING = Map.of("type", "string");

    public static RestParameter<String> path(String name, UnaryOperator<String> check) {
        return new RestParameter<>(name, Location.PATH, "", STRING, values -> check.apply(values.getFirst()));
    }

    public static RestParameter<String> header(String name, String description) {
        return new RestParameter<>(name, Location.HEADER, description, STRING, List::getFirst);
    }

    public static RestParameter<Boolean> flag(String name, boolean otherwise, String description) {
        Function<List<String>, Boolean> parser =
                values -> values.isEmpty() ? otherwise : Values.bool(values.getFirst());
        return new RestParameter<>(
                name, Location.QUERY, description, Map.of("type", "boolean", "default", otherwise), parser);
    }

    public static <T> RestParameter<Optional<T>> optional(String name, Function<String, T> parser, String description) {
        Function<List<String>, Optional<T>> first =
                values -> values.stream().findFirst().map(parser);
        return new RestParameter<>(name, Location.QUERY, description, STRING, first);
    }

    public static RestParameter<List<String>> list(String name, String description) {
        return new RestParameter<>(
                name, Location.QUERY, description, Map.of("type", "array", "items", STRING), values -> values);
    }

    /** Adds a keyword to the schema, or replaces one. */
    public RestParameter<T> with(String keyword, Object value) {
        Map<String, Object> changed = new TreeMap<>(schema);
        changed.put(keyword, value);
        return new RestParameter<>(name, location, description, changed, parser);
    }
}
