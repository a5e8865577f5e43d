package dev.reeve.api.rest;

import com.fasterxml.classmate.TypeResolver;
import com.github.victools.jsonschema.generator.SchemaBuilder;
import com.github.victools.jsonschema.generator.SchemaGenerator;
import dev.reeve.api.ErrorResponse;
import dev.reeve.api.request.Request;
import dev.reeve.api.request.RequestTypes;
import dev.reeve.api.request.Streaming;
import dev.reeve.base.json.Json;
import dev.reeve.base.value.Values;
import java.lang.reflect.Type;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import org.snakeyaml.engine.v2.api.Dump;
import org.snakeyaml.engine.v2.api.DumpSettings;
import org.snakeyaml.engine.v2.api.DumpSettingsBuilder;
import org.snakeyaml.engine.v2.common.FlowStyle;
import tools.jackson.databind.JavaType;
import tools.jackson.databind.node.JsonNodeFactory;
import tools.jackson.databind.node.ObjectNode;

/** Generates the OpenAPI document from a table of routes. The schema library is loaded with this class, on first use. */
public final class OpenApiDocument {
    private static final String SCHEMAS = "components/schemas";
    private static final String ABOUT =
            "Served over HTTP/1.1 on the agent's unix socket, to the agent's user and to root. Within /v1, routes,"
                    + " parameters, fields and enumerated values may be added, but none is removed or changed."
                    + " The exception is /v1/cli, which is internal. Unknown parameters and bodies are refused.";
    private static final String ERRORS =
            "Refused, and nothing was changed: 400 invalid_request, 403 forbidden, 404 no_route, not_found, unknown_project,"
                    + " unknown_service or unknown_secret, 405 no_route, 409 conflict, 422 invalid_manifest, 503 unavailable."
                    + " A fault in the agent is 500 internal.";

    private final SchemaBuilder schemas = new SchemaGenerator(RecordSchemas.config()).buildMultipleSchemaDefinitions();
    private final TypeResolver types = new TypeResolver();
    private final ObjectNode document = JsonNodeFactory.instance.objectNode();

    private OpenApiDocument() {}

    public static String yaml(List<RestRoute> table) {
        Object plain = Json.read(new OpenApiDocument().describe(table).toString(), Map.class);
        DumpSettingsBuilder settings = DumpSettings.builder().setWidth(120);
        return new Dump(settings.setDefaultFlowStyle(FlowStyle.BLOCK).build()).dumpToString(plain);
    }

    private ObjectNode describe(List<RestRoute> table) {
        document.put("openapi", "3.1.0")
                .putObject("info")
                .put("title", "Reeve agent")
                .put("version", "1")
                .put("description", ABOUT);
        table.forEach(this::addOperation);
        ObjectNode components = document.putObject("components");
        addContent(
                components.putObject("responses").putObject("Error").put("description", ERRORS),
                RestRoute.Content.json(ErrorResponse.class));
        components.set("schemas", schemas.collectDefinitions(SCHEMAS));
        return document;
    }

    private void addOperation(RestRoute route) {
        ObjectNode operation = document.withObjectProperty("paths")
                .withObjectProperty(route.path())
                .putObject(route.method().toLowerCase(Locale.ROOT));
        operation.put("operationId", route.id()).put("summary", route.summary());
        for (RestParameter<?> parameter : route.parameters()) {
            addParameter(operation.withArrayProperty("parameters").addObject(), parameter);
        }
        if (route.body() != null) {
            boolean required = !route.body().equals(RestRoute.Content.BYTES);
            addContent(operation.putObject("requestBody").put("required", required), route.body());
        }
        ObjectNode responses = operation.putObject("responses");
        for (RestRoute.Response response : route.responses()) {
            ObjectNode described =
                    responses.putObject(Integer.toString(response.status())).put("description", response.description());
            response.contents().forEach(content -> addContent(described, content));
        }
        responses.putObject("default").put("$ref", "#/components/responses/Error");
    }

    private static void addParameter(ObjectNode described, RestParameter<?> parameter) {
        described.put("name", parameter.name()).put("in", Values.name(parameter.location()));
        described.put("required", parameter.location() != RestParameter.Location.QUERY);
        if (!parameter.description().isEmpty()) {
            described.put("description", parameter.description());
        }
        described.set("schema", Json.tree(new TreeMap<>(parameter.schema())));
    }

    private void addContent(ObjectNode parent, RestRoute.Content content) {
        ObjectNode schema = schemas.createSchemaReference(resolve(valueType(content.type())));
        if (content.field() != null) {
            ObjectNode wrapper = document.objectNode().put("type", "object");
            wrapper.putArray("required").add(content.field());
            wrapper.putObject("properties").set(content.field(), schema);
            schema = wrapper;
        }
        parent.withObjectProperty("content").putObject(content.mediaType()).set("schema", schema);
    }

    private static JavaType valueType(Class<?> type) {
        if (Streaming.class.isAssignableFrom(type)) {
            return RequestTypes.itemOf(type);
        }
        return Request.class.isAssignableFrom(type) ? RequestTypes.resultOf(type) : Json.type(type);
    }

    private Type resolve(JavaType type) {
        List<JavaType> arguments = type.getBindings().getTypeParameters();
        return types.resolve(
                type.getRawClass(), arguments.stream().map(this::resolve).toArray(Type[]::new));
    }
}
