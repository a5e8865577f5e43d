package dev.reeve.base.json;

import org.jspecify.annotations.Nullable;
import tools.jackson.databind.DeserializationFeature;
import tools.jackson.databind.EnumNamingStrategies;
import tools.jackson.databind.JacksonModule;
import tools.jackson.databind.ObjectMapper;
import tools.jackson.databind.ObjectWriter;
import tools.jackson.databind.PropertyNamingStrategies;
import tools.jackson.databind.json.JsonMapper;

/** Reeve's JSON, on the wire and in the store: names and constants in snake case. */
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

    /** The same mapping with a module added, for a pipe between Reeve's own processes. */
    public static ObjectMapper with(JacksonModule module) {
        return MAPPER.rebuild().addModule(module).build();
    }

    /** Studies the types now, so that their first use is quick. */
    public static void prepare(Class<?>... types) {
        for (Class<?> type : types) {
            ObjectWriter _ = MAPPER.writerFor(type);
        }
    }

    /** Passes over fields that this version does not know. */
    public static <T> T read(String text, Class<T> type) {
        return MAPPER.readValue(text, type);
    }

    /** For requests, in which a misspelt field must not be dropped in silence. */
    public static <T> @Nullable T readStrictly(String text, Class<T> type) {
        return MAPPER.readerFor(type)
                .with(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
                .readValue(text);
    }
}
