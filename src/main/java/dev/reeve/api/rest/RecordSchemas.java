package dev.reeve.api.rest;

import com.fasterxml.classmate.ResolvedType;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import com.github.victools.jsonschema.generator.CustomDefinition;
import com.github.victools.jsonschema.generator.FieldScope;
import com.github.victools.jsonschema.generator.Option;
import com.github.victools.jsonschema.generator.OptionPreset;
import com.github.victools.jsonschema.generator.SchemaGenerationContext;
import com.github.victools.jsonschema.generator.SchemaGeneratorConfig;
import com.github.victools.jsonschema.generator.SchemaGeneratorConfigBuilder;
import com.github.victools.jsonschema.generator.SchemaVersion;
import dev.reeve.api.RequiredField;
import dev.reeve.base.json.Json;
import java.lang.annotation.Annotation;
import java.util.Arrays;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.node.ObjectNode;

/** Configures the schema generator to describe records as {@link Json} writes them. */
final class RecordSchemas {
    private RecordSchemas() {}

    static SchemaGeneratorConfig config() {
        SchemaGeneratorConfigBuilder builder = new SchemaGeneratorConfigBuilder(
                        SchemaVersion.DRAFT_2020_12, OptionPreset.PLAIN_JSON)
                .with(
                        Option.DEFINITIONS_FOR_ALL_OBJECTS,
                        Option.INLINE_NULLABLE_SCHEMAS,
                        Option.EXTRA_OPEN_API_FORMAT_VALUES,
                        Option.PLAIN_DEFINITION_KEYS)
                .without(Option.SCHEMA_VERSION_INDICATOR);
        builder.forTypesInGeneral().withPropertySorter((_, _) -> 0).withCustomDefinitionProvider(RecordSchemas::inline);
        builder.forFields()
                .withPropertyNameOverrideResolver(RecordSchemas::name)
                .withDescriptionResolver(field -> annotation(field, JsonPropertyDescription.class)
                        .map(JsonPropertyDescription::value)
                        .orElse(null))
                .withNullableCheck(field -> !field.isFakeContainerItemScope()
                        && isNullable(field)
                        && !isMarkedRequired(field)
                        && !mayBeOmitted(field))
                .withRequiredCheck(RecordSchemas::isRequired);
        return builder.build();
    }

    /** Enums and maps are described where they are used, and get no name. */
    private static @Nullable CustomDefinition inline(ResolvedType type, SchemaGenerationContext context) {
        ObjectNode schema = context.getGeneratorConfig().createObjectNode();
        if (type.getErasedType().isEnum()) {
            schema.put("type", "string")
                    .set("enum", Json.tree(type.getErasedType().getEnumConstants()));
        } else if (type.isInstanceOf(Map.class)) {
            schema.put("type", "object");
            ResolvedType values = context.getTypeContext().getTypeParameterFor(type, Map.class, 1);
            if (values != null && values.getErasedType() != Object.class) {
                schema.set("additionalProperties", context.createDefinitionReference(values));
            }
        }
        return schema.isEmpty() ? null : new CustomDefinition(schema, true);
    }

    private static String name(FieldScope field) {
        return annotation(field, JsonProperty.class)
                .map(JsonProperty::value)
                .orElse(field.getDeclaredName().replaceAll("[A-Z]", "_$0").toLowerCase(Locale.ROOT));
    }

    /** A response has every field that it may not omit. A request's body marks the fields that it needs. */
    private static boolean isRequired(FieldScope field) {
        Class<?> owner = field.getDeclaringType().getErasedType();
        boolean inRequest = Arrays.stream(owner.getDeclaredFields())
                .anyMatch(other -> other.isAnnotationPresent(RequiredField.class));
        return inRequest ? isMarkedRequired(field) : !mayBeOmitted(field);
    }

    private static boolean isMarkedRequired(FieldScope field) {
        return annotation(field, RequiredField.class).isPresent();
    }

    private static boolean isNullable(FieldScope field) {
        return field.getRawMember().getAnnotatedType().isAnnotationPresent(Nullable.class);
    }

    private static boolean mayBeOmitted(FieldScope field) {
        return annotation(field, JsonInclude.class).isPresent()
                || (isNullable(field)
                        && field.getDeclaringType().getErasedType().isAnnotationPresent(JsonInclude.class));
    }

    private static <A extends Annotation> Optional<A> annotation(FieldScope field, Class<A> type) {
        return field.isFakeContainerItemScope() ? Optional.empty() : Optional.ofNullable(field.getAnnotation(type));
    }
}
