package dev.reeve.agent.http;

import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.agent.AgentFixture;
import dev.reeve.api.rest.RestParameter;
import dev.reeve.api.rest.RestRoute;
import dev.reeve.base.http.ClientConnection;
import dev.reeve.base.http.ClientRequest;
import dev.reeve.base.http.ClientResponse;
import dev.reeve.base.json.Json;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;

/** Checks the OpenAPI document against the routes, and against the errors of an agent in this process. */
class OpenApiTest {
    private Path socket;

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
        assertThat(ApiDescription.DOCUMENT.at("/components/schemas").propertyNames())
                .contains("ServiceStatus")
                .allMatch(name -> name.matches("[A-Za-z]+"));
        assertThat(ApiDescription.DOCUMENT
                        .at("/components/schemas/ContainerStatus/properties/addresses/description")
                        .asString())
                .isEqualTo("By network.");
    }

    @Test
    void badRequestsAreRefusedInTheDescribedForm(@TempDir Path directory) throws IOException, InterruptedException {
        try (AgentFixture agent = new AgentFixture(directory)) {
            agent.manifest("web: {comand: a}");
            socket = agent.listen();

            assertThat(call("POST /v1/up", Json.write(Map.of("directory", agent.directory.toString())), 422))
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
            assertThat(call("GET /v1/halt", "", 405)).contains("no_route", "This route takes only POST.");
            assertThat(call("GET /v1/secrets/a", "", 405)).contains("This route takes only DELETE or PUT.");
            assertThat(call("POST /v1/exec", "", 403)).contains("A grant works once, for 60 seconds");
        }
    }

    @Test
    void theErrorForABadBodyNamesTheField(@TempDir Path directory) throws IOException, InterruptedException {
        String exec = "/v1/projects/shop/exec";
        String[][] cases = {
            {"/v1/up", "{'dir':'x'}", "Unknown field 'dir'. The fields are directory, env_files, environment,"},
            {"/v1/up", "{'directory':'/x','fils':[]}", "Unknown field 'fils'. Did you mean 'files'?"},
            {"/v1/up", "{'directory':'/x','files':'x'}", "The field 'files' must be an array."},
            {"/v1/up", "{'env_files':['a',{}]}", "The field 'env_files[1]' must be a string."},
            {"/v1/up", "{'environment':[]}", "The field 'environment' must be an object."},
            {"/v1/up", "{'environment':{'A':[]}}", "The field 'environment.A' must be a string."},
            {"/v1/up", "{'directory':'/x','profiles':[null]}", "The field 'profiles' must not contain null"},
            {"/v1/up", "{'directory':'/\\u0000'}", "The field 'directory' must not contain null or a NUL"},
            {"/v1/up", "{", "The body is not valid JSON at line 1, column 2."},
            {"/v1/up", "{'files':['a',", "The body is not valid JSON at line 1,"},
            {"/v1/up", "", "The body must be one JSON object."},
            {"/v1/up", "null", "The body must be one JSON object."},
            {"/v1/up", "[]", "The body must be one JSON object."},
            {"/v1/up", "{} {}", "The body must be one JSON object."},
            {exec, "{'working_dir':'\\u0000'}", "The field 'working_dir' must not contain null or a NUL"},
            {exec, "{'replica':'x'}", "The field 'replica' must be an integer."},
            {exec, "{'replica':99999999999}", "The field 'replica' is out of range."},
            {exec, "{'terminal':true}", "The field 'terminal' must be an object."},
            {exec, "{'terminal':{'rows':[]}}", "The field 'terminal.rows' must be an integer."},
            {exec, "{'terminal':{'row':1}}", "Unknown field 'terminal.row'. Did you mean 'rows'?"},
            {"/graphql", "{'query':{}}", "The field 'query' must be a string."},
            {"/graphql", "{'variables':1}", "The field 'variables' must be an object."},
            {"/graphql", "{'operationname':'a'}", "Unknown field 'operationname'. Did you mean 'operationName'?"},
            {"/graphql", "{'variables':{'a':" + "[".repeat(2000), "The body is nested too deeply"},
        };
        try (AgentFixture agent = new AgentFixture(directory)) {
            socket = agent.listen();
            SoftAssertions all = new SoftAssertions();
            for (String[] one : cases) {
                all.assertThat(call("POST " + one[0], one[1].replace('\'', '"'), 400))
                        .contains(one[2]);
            }
            all.assertAll();
        }
    }

    private String call(String request, String body, int status) throws IOException {
        String[] parts = request.split(" ", 2);
        ClientRequest sent = ClientRequest.of(parts[0], parts[1]).withBody("application/json", body);
        try (ClientResponse response = ClientConnection.unix(socket).send(sent)) {
            String text = response.text(1 << 20);
            assertThat(response.status()).as(text).isEqualTo(status);
            if (!request.endsWith("/graphql")) { // GraphQL has its own form of errors
                ApiDescription.expectToDescribe(request, status, text);
            }
            if (status == 404) {
                assertThat(ApiDescription.DOCUMENT
                                .at("/components/responses/Error/description")
                                .asString())
                        .contains(Json.read(text, JsonNode.class).get("error").asString());
            }
            return text;
        }
    }
}
