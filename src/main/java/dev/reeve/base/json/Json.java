package dev.reeve.base.json;

import java.util.Optional;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.DeserializationFeature;
import tools.jackson.databind.EnumNamingStrategies;
import tools.jackson.databind.JacksonModule;
import tools.jackson.databind.JavaType;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.ObjectMapper;
import tools.jackson.databind.ObjectWriter;
import tools.jackson.databind.PropertyNamingStrategies;
import tools.jackson.databind.cfg.JsonNodeFeature;
import tools.jackson.databind.json.JsonMapper;

/** Reads and writes JSON for the wire and the stores. Field names and enum constants use snake case. */
public final class Json {
    private static final JsonMapper MAPPER = JsonMapper.builder()
            .propertyNamingStrategy(PropertyNamingStrategies.SNAKE_CASE)
            .enumNamingStrategy(EnumNamingStrategies.SNAKE_CASE)
            .disable(DeserializationFeature.FAIL_ON_NULL_FOR_PRIMITIVES)
            .build();

    private Json() {}

    public static String write(Object value) {
        return MAPPER.writeValueAsString(value);
    }

    /** Sorts every object's fields, so that equal values give equal text in every JVM. */
    public static String writeSorted(Object value) {
        return MAPPER.writer().with(JsonNodeFeature.WRITE_PROPERTIES_SORTED).writeValueAsString(tree(value));
    }

    public static JsonNode tree(Object value) {
        return MAPPER.valueToTree(value);
    }

    public static String writeIndented(Object value) {
        return MAPPER.writerWithDefaultPrettyPrinter().writeValueAsString(value);
    }

    /** Returns this mapping with an additional module, for a pipe between Reeve's processes. */
    public static ObjectMapper with(JacksonModule module) {
        return MAPPER.rebuild().addModule(module).build();
    }

    /** Builds the serialisers for these types now, so that their first use is fast. */
    public static void prepare(Class<?>... types) {
        for (Class<?> type : types) {
            ObjectWriter _ = MAPPER.writerFor(type);
        }
    }

    /** Parses JSON, ignoring unknown fields. */
    public static <T> T read(String text, Class<T> type) {
        return MAPPER.readValue(text, type);
    }

    /** Parses a document of any shape. Returns empty if it is not JSON. */
    public static Optional<JsonNode> readTree(String text) {
        try {
            return Optional.of(read(text, JsonNode.class));
        } catch (JacksonException malformed) {
            return Optional.empty();
        }
    }

    /** Parses JSON and rejects unknown fields, so that a misspelt field in a request is not silently ignored. */
    public static <T> @Nullable T readStrictly(String text, Class<T> type) {
        return MAPPER.readerFor(type)
                .with(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
                .readValue(text);
    }

    @SuppressWarnings("TypeParameterUnusedInFormals") // the type is known only at run time
    public static <T> T read(String text, JavaType type) {
        return MAPPER.readValue(text, type);
    }

    @SuppressWarnings("TypeParameterUnusedInFormals") // the type is known only at run time
    public static <T> T read(JsonNode tree, JavaType type) {
        return MAPPER.treeToValue(tree, type);
    }

    /** The first type argument with which {@code type} implements the interface {@code generic}. */
    public static JavaType typeArgument(Class<?> type, Class<?> generic) {
        return MAPPER.constructType(type).findTypeParameters(generic)[0];
    }

    public static JavaType type(Class<?> type) {
        return MAPPER.constructType(type);
    }
}
