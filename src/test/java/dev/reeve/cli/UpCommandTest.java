package dev.reeve.cli;

import static dev.reeve.testing.TestMachine.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.agent.AgentFixture;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.testing.CommandRun;
import dev.reeve.testing.InProcessCommand;
import dev.reeve.testing.TestMachine;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** {@code up} and {@code down} against an agent in this process. */
class UpCommandTest {
    @AutoClose
    private AgentFixture agent;

    @BeforeEach
    void start(@TempDir Path directory) throws IOException, InterruptedException {
        agent = new AgentFixture(directory);
    }

    @Test
    void aJobThatSucceedsIsSuccessAndOneThatFailsIsNamedWithItsCodeAndLastLines() {
        String services = """
                job: {command: "echo because; exit %d"}
                web: {command: sleep 600, depends_on: {job: {condition: service_completed_successfully}}, environment: {V: %<d}}
                other: {command: sleep 600}
                """;
        agent.up(services.formatted(0));
        assertThat(agent.service("job").get("exit_code").asInt()).isZero();

        agent.manifest(services.formatted(3));
        CommandRun failed = agent.startReeve("up").exits(1);

        assertThat(failed.err()).contains("error: job exited with code 3\n  | because\nStill waiting: web.");
        assertThat(agent.services())
                .map(service -> service.get("state").asString())
                .containsExactly("failed", "running", "waiting");
        assertThat(agent.service("web").get("reason").asString()).contains("job");
    }

    @Test
    void aDependencyThatIsHealthyOnlyOnItsSecondLaunchIsWaitedFor() {
        agent.runtime.isHealthy = _ -> Collections.frequency(agent.runtime.calls, "start shop.db.1") > 1;
        agent.manifest("""
                db: {command: sleep 600, healthcheck: {test: probe}, start_timeout: 2s}
                web: {command: sleep 600, depends_on: [db], restart: no}
                """);

        assertThat(agent.startReeve("up").exits(1).err()).contains("db was not ready within 2s");

        eventually(() -> assertThat(agent.state("web")).isEqualTo("running"));
        assertThat(agent.events())
                .anyMatch(event -> event.startsWith("boot failed: db"))
                .containsSubsequence("db healthy", "web starting");
        assertThat(agent.runtime.calls)
                .containsExactly("start shop.db.1", "stop shop.db.1", "start shop.db.1", "start shop.web.1");
    }

    @Test
    void upAgainRestartsOnlyWhatChangedAndRemovesWhatIsGone() {
        agent.up("same: {command: sleep 600}\nchanged: {command: sleep 600}\ngone: {command: sleep 600}");
        List<Integer> before =
                Stream.of("same", "changed", "gone").map(agent::pid).toList();
        agent.manifest("same: {command: sleep 600, scale: 2}\nchanged: {command: sleep 600, environment: {A: 1}}");

        assertThat(agent.reeve("up --dry-run").out())
                .containsPattern("changed +restart +changed: environment.A")
                .containsPattern("gone +remove")
                .containsPattern("same +update");
        assertThat(before).allMatch(agent.runtime::isAlive);
        agent.reeve("up");

        assertThat(before).map(agent.runtime::isAlive).containsExactly(true, false, false);
        assertThat(agent.reeve("up").out()).isEqualTo("shop: 3 running; nothing changed\n");
    }

    @Test
    void anInvalidManifestChangesNothingAndItsProjectCanStillBeTakenDown() {
        agent.up("web: {command: sleep 600}");
        int web = agent.pid("web");

        agent.manifest("web: {command: touch ran, cap_add: [kill]}\nbad: {command: a, user: no-such-user}");
        assertThat(agent.startReeve("up").exits(2).err())
                .contains("reeve.yaml:2:29: error:", "this key for a process", "no user 'no-such-user'");
        agent.write("reeve.yaml", "name: [");
        agent.startReeve("up").exits(2);

        assertThat(agent.pid("web")).isEqualTo(web);
        agent.reeve("down");
        assertThat(agent.runtime.isAlive(web)).isFalse();
        assertThat(agent.runtime.calls)
                .filteredOn(call -> call.startsWith("start"))
                .hasSize(1);
    }

    @Test
    void aProjectBelongsToItsManifestUntilThatIsGone() throws IOException {
        agent.up("web: {command: sleep 600, working_dir: /}");
        int web = agent.pid("web");
        agent.write("other/shop/reeve.yaml", agent.read("reeve.yaml"));

        assertThat(agent.startReeve("up -f other/shop/reeve.yaml").exits(1).err())
                .contains("belongs to " + agent.directory.resolve("reeve.yaml"));
        agent.startReeve("-f other/shop/reeve.yaml down").exits(1);
        Files.delete(agent.directory.resolve("reeve.yaml"));
        assertThat(agent.pid("web")).isEqualTo(web);
        agent.reeve("up -f other/shop/reeve.yaml");

        assertThat(agent.reeve("ls").out()).contains("other/shop/reeve.yaml");
        agent.write("reeve.yaml", agent.read("other/shop/reeve.yaml"));
        agent.reeve("up --take-over");
        assertThat(agent.pid("web")).isEqualTo(web);
    }

    @Test
    void aForgottenFileKeepsItsServices() {
        agent.manifest("web: {command: sleep 600}\nold: {command: sleep 600}\ndb: {command: sleep 600}");
        int port = TestMachine.freePort();
        agent.write("more.yaml", "services: {extra: {command: sleep 600, depends_on: [db], ports: [" + port + "]}}");
        agent.reeve("up -f reeve.yaml -f more.yaml");
        int extra = agent.pid("extra");

        assertThat(agent.up("web: {command: sleep 600}").err())
                .contains(
                        "old: no longer",
                        "db: not removed, because extra depends on it",
                        "extra: not removed",
                        "more.yaml",
                        "--remove-orphans");
        assertThat(agent.reeve("up --dry-run --json").json().get("orphans").findValuesAsString("service"))
                .containsExactly("db", "extra");
        assertThat(agent.pid("extra")).isEqualTo(extra);
        assertThat(agent.services()).hasSize(3);

        agent.reeve("restart extra");
        int restarted = agent.pid("extra");
        agent.manifest("web: {command: sleep 600, ports: [" + port + "]}");
        assertThat(agent.startReeve("check --host").exits(1).out()).contains("reserved by shop/extra");

        agent.reeve("up --remove-orphans");
        assertThat(agent.runtime.isAlive(restarted)).isFalse();
    }

    @Test
    void anInterruptOfAttachSparesWhatOtherServicesNeed() {
        agent.manifest("""
                db: {command: sleep 600}
                queue: {command: sleep 600}
                web: {command: sleep 600, depends_on: [db]}
                worker: {command: sleep 600, depends_on: [db, queue]}
                """);
        InProcessCommand attached = agent.startReeve("up --attach worker");
        eventually(() -> assertThat(attached.err()).contains("worker: running"));
        agent.reeve("up web");
        int db = agent.pid("db");

        attached.interrupt();

        assertThat(attached.exits(0).err()).contains("Left running: db.");
        assertThat(Stream.of("web", "worker", "queue").map(agent::state))
                .containsExactly("running", "stopped", "stopped");

        InProcessCommand onlyDb = agent.startReeve("up --attach db");
        eventually(() -> assertThat(onlyDb.err()).contains("db: running"));
        onlyDb.interrupt();
        assertThat(onlyDb.exits(0).err()).contains("Left running: db.");
        assertThat(agent.runtime.isAlive(db)).isTrue();
        assertThat(agent.state("web")).isEqualTo("running");
    }

    @Test
    void aDiamondGoesDownDependentsFirstWithItsBranchesInParallel() {
        agent.up("""
                db: {command: sleep 600}
                left: {command: sleep 600, depends_on: [db]}
                right: {command: sleep 600, depends_on: [db]}
                web: {command: sleep 600, depends_on: [left, right]}
                """);
        assertThat(agent.startReeve("stop db").exits(1).err()).contains("left, right, web", "--force");
        agent.runtime.delaysStops = true;

        InProcessCommand down = agent.startReeve("down");

        for (List<String> layer : List.of(List.of("web"), List.of("left", "right"), List.of("db"))) {
            eventually(() -> assertThat(agent.services())
                    .filteredOn(service -> service.get("state").asString().equals("stopping"))
                    .map(service -> service.get("name").asString())
                    .isEqualTo(layer));
            layer.forEach(name -> agent.runtime.exit(new InstanceId("shop", name, 1), 0));
        }
        down.exits(0);
        assertThat(String.join(
                                " ",
                                agent.runtime.calls.stream()
                                        .filter(call -> call.startsWith("stop"))
                                        .toList())
                        .replaceAll("stop shop\\.|\\.1", ""))
                .matches("web (left right|right left) db");
    }
}
