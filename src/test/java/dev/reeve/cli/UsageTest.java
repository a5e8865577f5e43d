package dev.reeve.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.agent.AgentFixture;
import dev.reeve.testing.InProcessMachine;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Parsing, hints and {@code check}, against an agent in this process. */
class UsageTest {
    @AutoClose
    private AgentFixture agent;

    @BeforeEach
    void start(@TempDir Path directory) throws IOException, InterruptedException {
        agent = new AgentFixture(directory);
    }

    @Test
    void checkNeedsNoAgentAndItsOutputReadsBackTheSame() throws IOException {
        InProcessMachine machine = new InProcessMachine(Files.createDirectory(agent.directory.resolve("other")));
        machine.manifest("""
                db: {command: 'echo $$A', environment: {A: yes, B: 0755, C: "null", D: "a\\n b\\n", E: ~}, restart: no, healthcheck: {http: 80}}
                web: {command: [a, 1.10], depends_on: [db], ports: [22:22], ulimits: {nofile: -1}}
                """);

        String resolved = machine.reeve("check").out();
        machine.write("resolved.yaml", resolved);

        assertThat(machine.reeve("check -f resolved.yaml").out())
                .isEqualTo(resolved)
                .contains("A: 'yes'", "restart: 'no'");
        assertThat(machine.reeve("check --json")
                        .json()
                        .at("/services/db/environment")
                        .toString())
                .isEqualTo("{\"A\":\"yes\",\"B\":\"0755\",\"C\":\"null\",\"D\":\"a\\n b\\n\"}");
        machine.manifest("web: {comand: a}");
        assertThat(machine.startReeve("check --json")
                        .exits(2)
                        .json()
                        .at("/problems/0/line")
                        .asInt())
                .isEqualTo(2);
        assertThat(machine.home()).doesNotExist();
    }

    @Test
    void wrongUsageExitsTwoWithAHintAndNoTrace() {
        agent.up("web: {command: sleep 600}");
        Map<String, String> hints = Map.of(
                "stauts", "Did you mean 'status'?",
                "up --dry-rn", "Did you mean '--dry-run'?",
                "restart wbe", "Did you mean 'web'?",
                "up wbe", "Did you mean 'web'?",
                "kill -s HUPP", "Did you mean 'SIGHUP'?",
                "logs --since yesterday", "neither a duration",
                "status -p ../x", "cannot name a project",
                "up -f /dev/stdin", "not a stream",
                "agent", "Name one of: start, stop, status, run");

        hints.forEach((arguments, hint) -> assertThat(
                        agent.startReeve(arguments).exits(2).err())
                .contains(hint)
                .doesNotContain("\tat "));
        assertThat(agent.startReeve("restart wbe --debug").exits(2).err()).contains("\tat dev.reeve");
        assertThat(agent.startReeve("start -p nothing").exits(1).err()).contains("is not up");
        assertThat(agent.reeve("logs --help").out())
                .contains("--follow", "Examples:")
                .isEqualTo(agent.reeve("help logs").out());
    }

    @Test
    void nothingOfOneStatusOrOneManifestCarriesOverToTheNext() {
        agent.up("web: {command: sleep 600}\ndb: {command: sleep 600}");
        agent.write("other.yaml", "{name: other, services: {}}");
        assertThat(agent.reeve("status --json web -p shop").json().get("services"))
                .hasSize(1);
        assertThat(agent.reeve("status -f other.yaml").out()).contains("Project other is not up");
        assertThat(agent.reeve("status --help").out()).contains("Usage");
        assertThat(agent.reeve("status").out()).contains("\nweb ", "\ndb ");
        agent.write("other.yaml", "{name: third, services: {}}");
        assertThat(agent.reeve("status -f other.yaml").out()).contains("Project third is not up");
    }
}
