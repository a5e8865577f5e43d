package dev.reeve.e2e;

import static dev.reeve.testing.TestMachine.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.agent.http.ApiDescription;
import dev.reeve.base.json.Json;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

/** A real agent's HTTP API, with curl. Every response must match the OpenAPI document. */
class HttpApiTest extends EndToEnd {
    private String grant = "none";

    @Override
    protected TestUser user() {
        return TestUser.PLAIN_USER;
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
        eventually(() -> assertThat(box.home().resolve("run")).isEmptyDirectory());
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
        ApiDescription.expectToDescribe(request, status, curl.out());
        return curl.out();
    }
}
