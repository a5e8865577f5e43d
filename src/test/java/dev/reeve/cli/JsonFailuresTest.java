package dev.reeve.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.agent.AgentFixture;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;

/** The errors that commands print with {@code --json}, against an agent in this process. */
class JsonFailuresTest {
    @AutoClose
    private AgentFixture agent;

    @BeforeEach
    void start(@TempDir Path directory) throws IOException, InterruptedException {
        agent = new AgentFixture(directory);
    }

    @Test
    void commandsAgreeOnAnUnknownProject() {
        agent.manifest("web: {command: sleep 600}");
        agent.reeve("up -p shop");

        for (String command : List.of("start", "stop", "restart", "kill", "logs", "status", "status web", "events")) {
            assertThat(agent.expectJsonError(command + " -p shpo", 1, "unknown_project")
                            .get("message")
                            .asString())
                    .isEqualTo("Project shpo is not up. Did you mean 'shop'?");
        }
        agent.expectJsonError("status wbe -p shop", 2, "unknown_service");
        assertThat(agent.expectJsonError("start cache -p shop", 2, "unknown_service")
                        .get("message")
                        .asString())
                .endsWith("run `reeve up 'cache'` to add it.");
        assertThat(agent.reeve("down -p shpo").err()).contains("Did you mean 'shop'?");

        for (String command : List.of("down", "down", "logs", "status", "events")) {
            assertThat(agent.reeve(command + " -p shop --json").jsonLines()).noneMatch(line -> line.has("code"));
        }
    }

    @Test
    void messagesSayWhatIsWrongWithoutALabel() {
        agent.up("web: {command: sleep 600}\ndb: {command: sleep 600}");
        agent.reeve("stop web db");

        assertThat(message("up -f nope.yaml", 2, "invalid_manifest"))
                .contains("nope.yaml")
                .doesNotStartWith("error");
        assertThat(message("secret rm nope", 1, "unknown_secret")).contains("`reeve secret ls`");
        assertThat(message("kill web", 1, "conflict")).endsWith("web is not running.");
        assertThat(message("kill web db", 1, "conflict")).endsWith("web, db are not running.");
        assertThat(message("volume ls -p x", 2, "usage")).isEqualTo("Unknown option '-p'.");
        for (String option :
                List.of("logs --tail", "logs --since", "logs --level", "events --after", "kill --signal")) {
            assertThat(message(option + " x", 2, "invalid_request")).startsWith(option.split(" ", -1)[1] + ": ");
        }
    }

    private String message(String arguments, int exitCode, String code) {
        return agent.expectJsonError(arguments, exitCode, code).get("message").asString();
    }

    @Test
    void aStoppedAgentHasItsOwnCode() throws IOException, InterruptedException {
        agent.stop();

        agent.expectJsonError("status -p shpo", 1, "agent_unreachable");
    }

    @Test
    void aFailedChangeKeepsItsResult() {
        agent.manifest("""
                db: {command: sleep 600}
                web: {command: sleep 600, depends_on: [db]}
                broken: {command: exit 3, restart: no}
                """);

        JsonNode failed = agent.expectJsonError("up", 1, "service_failed");
        assertThat(failed.get("ok").asBoolean()).isFalse();
        assertThat(failed.at("/failures/0/name").asString()).isEqualTo("broken");

        agent.reeve("start web");
        assertThat(agent.expectJsonError("stop db", 1, "conflict")
                        .at("/dependents/0")
                        .asString())
                .isEqualTo("web");
        agent.manifest("web: {comand: a}");
        assertThat(agent.expectJsonError("up", 2, "invalid_manifest").get("problems"))
                .isNotEmpty();
    }
}
