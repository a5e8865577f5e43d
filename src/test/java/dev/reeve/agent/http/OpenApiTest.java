package dev.reeve.agent.http;

import static org.assertj.core.api.Assertions.assertThat;

import com.networknt.schema.SchemaRegistry;
import com.networknt.schema.SpecificationVersion;
import dev.reeve.api.rest.OpenApiDocument;
import dev.reeve.api.rest.RestParameter;
import dev.reeve.api.rest.RestRoute;
import dev.reeve.base.json.Json;
import dev.reeve.e2e.EndToEnd;
import dev.reeve.e2e.TestBox;
import dev.reeve.e2e.TestProcess;
import dev.reeve.e2e.TestUser;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.snakeyaml.engine.v2.api.Load;
import org.snakeyaml.engine.v2.api.LoadSettings;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** Holds the description, the routes and the real answers to one another. */
class OpenApiTest extends EndToEnd {
    private static final JsonNode DESCRIPTION = Json.read(
            Json.write(new Load(LoadSettings.builder().build())
                    .loadFromString(OpenApiDocument.yaml(new AgentRoutes(null, null, null).table()))),
            JsonNode.class);

    private String grant = "none";

    @Override
    protected TestUser user() {
        return TestUser.PLAIN_USER;
    }

    @Test
    void everyPathParameterIsDeclaredAndEveryOperationHasItsOwnId() {
        List<RestRoute> table = new AgentRoutes(null, null, null).table();
        assertThat(table).map(RestRoute::id).doesNotHaveDuplicates();
        for (RestRoute route : table) {
            List<String> declared = route.parameters().stream()
                    .filter(parameter -> parameter.location() == RestParameter.Location.PATH)
                    .map(parameter -> "{" + parameter.name() + "}")
                    .toList();
            assertThat(Stream.of(route.path().split("/", -1)).filter(part -> part.startsWith("{")))
                    .as(route.path())
                    .containsExactlyElementsOf(declared);
        }
    }

    @Test
    void schemasHavePlainNamesAndKeepTheirDescriptions() {
        assertThat(DESCRIPTION.at("/components/schemas").propertyNames())
                .contains("ServiceStatus")
                .allMatch(name -> name.matches("[A-Za-z]+"));
        assertThat(DESCRIPTION
                        .at("/components/schemas/ContainerStatus/properties/addresses/description")
                        .asString())
                .isEqualTo("By network.");
    }

    @Test
    void aProjectCanBeRunOverHttpAndEveryAnswerFitsItsSchema() {
        box.manifest(
                "web: {command: 'echo level=info msg=$A; exec sleep 600'}\njob: {command: 'echo no; exit 3', restart: no, depends_on: [web]}");
        box.reeve("agent start");
        String body = Json.write(Map.of("directory", box.directory.toString(), "environment", Map.of("A", "hello")));

        assertThat(call("POST /v1/up?dry_run=true", body, 200)).contains("\"create\"");
        assertThat(call("POST /v1/up", body, 200)).contains("\"ok\":false", "exited with code 3");
        assertThat(call("GET /v1/health", "", 200)).contains("\"ok\"");
        assertThat(call("GET /v1/projects", "", 200)).contains("\"failed\":1");
        assertThat(call("GET /v1/dependencies?project=shop", "", 200)).contains("service_ready");
        assertThat(call("GET /v1/scope", "", 200)).contains("\"fleet\":false");
        assertThat(call("POST /graphql", "{\"query\":\"{instances {state}}\"}", 200))
                .contains("RUNNING");
        assertThat(call("GET /v1/status?project=shop", "", 200)).contains("\"running\"");
        assertThat(call("GET /v1/projects/shop/logs?service=web&level=info", "", 200))
                .contains("\"message\":\"hello\"");
        assertThat(call("POST /v1/projects/shop/kill?service=web&signal=CONT", "", 200))
                .contains("\"web\"");
        assertThat(call("PUT /v1/secrets/key", "hunter2", 200)).contains("\"version\":1");
        assertThat(call("GET /v1/secrets", "", 200)).contains("\"key\"");
        assertThat(call("DELETE /v1/secrets/key", "", 200)).contains("removed");
        assertThat(call("GET /v1/doctor", "", 200)).contains("sandbox.read_only");
        for (String kind : List.of("images", "volumes", "networks", "routes", "nodes")) {
            assertThat(call("GET /v1/" + kind, "", 200)).contains("\"" + kind + "\":[]");
        }
        String exec = "{\"service\":\"web\",\"command\":[\"sh\",\"-c\",\"cat; exit 4\"]}";
        grant = Json.read(call("POST /v1/projects/shop/exec", exec, 200), JsonNode.class)
                .get("grant")
                .asString();
        assertThat(call("POST /v1/exec", "hi", 200))
                .isEqualTo("{\"stream\":\"stdout\",\"base64\":\"aGk=\"}\n{\"exit_code\":4}\n");
        assertThat(call("POST /v1/exec", "hi", 403)).contains("forbidden");
        assertThat(call("POST /v1/projects/shop/stop", "", 200)).contains("\"stopped\"");
        assertThat(call("POST /v1/projects/shop/start?service=web", "", 200)).contains("\"running\"");
        assertThat(call("POST /v1/projects/shop/restart?service=web&wait=false", "", 200))
                .contains("\"restart\"");
        assertThat(call("DELETE /v1/projects/shop", "", 200)).contains("\"remove\"");
        assertThat(call("GET /v1/events?after=0", "", 200)).contains("boot_failed", "removed");
        assertThat(call("POST /v1/boot", "", 200)).contains("\"alerts\":[]");
        assertThat(call("POST /v1/halt", "", 200)).contains("\"services\":[]");
        TestBox.eventually(() -> assertThat(box.home().resolve("run")).isEmptyDirectory());
    }

    @Test
    void badRequestsAreRefusedInTheDescribedForm() {
        box.manifest("web: {comand: a}");
        box.reeve("agent start");

        assertThat(call("POST /v1/up", Json.write(Map.of("directory", box.directory.toString())), 422))
                .contains("\"line\":2");
        assertThat(call("POST /v1/up", "{\"directory\":\"/\",\"fils\":[]}", 400))
                .contains("fils");
        assertThat(call("POST /v1/up", "{\"directory\":\"/\",\"files\":[null]}", 400))
                .contains("null");
        assertThat(call("POST /v1/up", "{", 400)).contains("invalid_request");
        assertThat(call("POST /v1/up", "{}", 400)).contains("absolute path");
        assertThat(call("GET /v1/events?folow=true", "", 400)).contains("Did you mean 'follow'?");
        assertThat(call("GET /v1/events?after=99", "", 409)).contains("past this agent's last event");
        assertThat(call("GET /v1/projects/a.b/logs", "", 400)).contains("cannot name a project");
        assertThat(call("POST /v1/projects/absent/stop", "", 404)).contains("unknown_project");
        assertThat(call("POST /v1/projects/shop/stop", "{}", 400)).contains("takes no body");
        assertThat(call("DELETE /v1/secrets/absent", "", 404)).contains("unknown_secret");
        assertThat(call("PUT /v1/secrets/a=b", "x", 400)).contains("secret's name");
        assertThat(call("POST /v1/projects/shop/exec", "{\"service\":\"web\"}", 400))
                .contains("required");
        assertThat(call("POST /v1/routes/absent/pause", "", 404)).contains("no route 'absent'");
        assertThat(call("GET /v2/health", "", 404)).contains("no_route");
        assertThat(call("GET /v1/halt", "", 405)).contains("no_route");
    }

    private String call(String request, String body, int status) {
        String[] parts = request.split(" ", 2);
        TestProcess curl = box.start(
                        "curl",
                        "-sS",
                        "--unix-socket",
                        box.home().resolve("run/agent.sock").toString(),
                        "-w",
                        "%{stderr}%{http_code}",
                        "-H",
                        "Reeve-Grant: " + grant,
                        "-X",
                        parts[0],
                        "--data-binary",
                        body,
                        "http://reeve" + parts[1])
                .exits(0);
        assertThat(curl.err()).as(curl.out()).isEqualTo(Integer.toString(status));

        String path = parts[1].replaceFirst("\\?.*", "")
                .replace("/shop", "/{project}")
                .replace("/key", "/{secret}");
        JsonNode response = status == 200
                ? DESCRIPTION
                        .get("paths")
                        .get(path)
                        .get(parts[0].toLowerCase(Locale.ROOT))
                        .at("/responses/200")
                : DESCRIPTION.at("/components/responses/Error");
        ObjectNode schema = (ObjectNode) response.get("content")
                .valueStream()
                .findFirst()
                .orElseThrow()
                .get("schema")
                .deepCopy();
        schema.set("components", DESCRIPTION.get("components").deepCopy());
        // Clients must allow for more fields, but this agent may send none that is not described.
        schema.findParents("required").stream()
                .filter(parent -> parent.has("properties"))
                .forEach(object -> ((ObjectNode) object).put("additionalProperties", false));
        schema.at("/components/schemas")
                .valueStream()
                .filter(object -> object.has("properties"))
                .forEach(object -> ((ObjectNode) object).put("additionalProperties", false));
        for (JsonNode answer : curl.jsonLines()) {
            assertThat(SchemaRegistry.withDefaultDialect(SpecificationVersion.DRAFT_2020_12)
                            .getSchema(schema)
                            .validate(answer))
                    .as(request)
                    .isEmpty();
        }
        return curl.out();
    }
}
