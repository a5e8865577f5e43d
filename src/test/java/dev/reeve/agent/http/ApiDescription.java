package dev.reeve.agent.http;

import static org.assertj.core.api.Assertions.assertThat;

import com.networknt.schema.SchemaRegistry;
import com.networknt.schema.SpecificationVersion;
import dev.reeve.api.rest.OpenApiDocument;
import dev.reeve.base.json.Json;
import java.util.Locale;
import org.snakeyaml.engine.v2.api.Load;
import org.snakeyaml.engine.v2.api.LoadSettings;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** The agent's OpenAPI document, as a client reads it. */
public final class ApiDescription {
    static final JsonNode DOCUMENT = Json.read(
            Json.write(new Load(LoadSettings.builder().build())
                    .loadFromString(OpenApiDocument.yaml(new AgentRoutes(null, null, null).table()))),
            JsonNode.class);

    private ApiDescription() {}

    /** Checks each line of a response against its schema. {@code request} is a method, a space and a path. */
    public static void expectToDescribe(String request, int status, String body) {
        String[] parts = request.split(" ", 2);
        String path = parts[1].replaceFirst("\\?.*", "")
                .replace("/shop", "/{project}")
                .replace("/key", "/{secret}");
        JsonNode response = status == 200
                ? DOCUMENT.get("paths")
                        .get(path)
                        .get(parts[0].toLowerCase(Locale.ROOT))
                        .at("/responses/200")
                : DOCUMENT.at("/components/responses/Error");
        ObjectNode schema = (ObjectNode) response.get("content")
                .valueStream()
                .findFirst()
                .orElseThrow()
                .get("schema")
                .deepCopy();
        schema.set("components", DOCUMENT.get("components").deepCopy());
        // Clients must allow for more fields, but this agent may send none that is not described.
        schema.findParents("required").stream()
                .filter(parent -> parent.has("properties"))
                .forEach(object -> ((ObjectNode) object).put("additionalProperties", false));
        schema.at("/components/schemas")
                .valueStream()
                .filter(object -> object.has("properties"))
                .forEach(object -> ((ObjectNode) object).put("additionalProperties", false));
        for (JsonNode answer :
                body.lines().map(line -> Json.read(line, JsonNode.class)).toList()) {
            assertThat(SchemaRegistry.withDefaultDialect(SpecificationVersion.DRAFT_2020_12)
                            .getSchema(schema)
                            .validate(answer))
                    .as(request)
                    .isEmpty();
        }
    }
}
