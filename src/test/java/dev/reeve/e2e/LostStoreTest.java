package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.linux.ProcessId;
import dev.reeve.testing.TestFiles;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

/** Checks that no service is affected when the agent's store is lost or damaged. */
class LostStoreTest extends EndToEnd {
    @Override
    protected TestUser user() {
        return TestUser.PLAIN_USER;
    }

    private void inState(String script) {
        box.shell("set -e; cd \"$REEVE_HOME/state\"; " + script);
    }

    private List<String> alerts() {
        return texts(box.reeve("status --json").json().get("alerts"));
    }

    private static List<String> texts(JsonNode list) {
        return list.valueStream().map(JsonNode::asString).toList();
    }

    @Test
    void noAgentStartsWithoutItsStoreAndARepairRestoresEverything() {
        CanaryService web = CanaryService.up(box, "process", "secrets: [key]");
        box.stopAgent();
        inState("rm agent.db*");

        assertThat(box.startReeve("up").exits(1).err()).contains("agent.db is missing", "reeve agent repair");
        assertThat(box.startReeve("doctor --quick").exits(1).out())
                .containsPattern("store +broken .*agent.db is missing")
                .contains("reeve agent repair");
        assertThat(box.home().resolve("state/agent.db")).doesNotExist();

        assertThat(box.reeve("agent repair").out())
                .contains("which has every change", "shop/web", "key", "Agent: started");
        web.expectUntouchedAndSupervised();
        assertThat(box.reeve("doctor --quick").out()).containsPattern("store +ok");
        ProcessId agent = box.agent();
        assertThat(box.reeve("agent repair").out()).contains("Nothing to repair");
        assertThat(box.agent()).isEqualTo(agent);
        box.reeve("restart");
        assertThat(box.execIn("web", "cat $REEVE_SECRETS_DIR/key")).isEqualTo("hunter2");
    }

    @Test
    void withoutACopyServicesAreLeftAloneUntilUpOrDown() {
        CanaryService web = CanaryService.up(box, "process", "");
        box.write("blog.yaml", "services: {api: {command: sleep 600}}");
        box.reeve("up -f blog.yaml -p blog");
        ProcessId api = ProcessId.of(box.reeve("status -p blog --json")
                        .json()
                        .at("/services/0/pid")
                        .asInt())
                .orElseThrow();
        box.stopAgent();
        inState("rm -r recovery; : >agent.db");
        assertThat(box.startReeve("agent start").exits(1).err()).contains("agent.db is empty", "reeve agent repair");

        JsonNode report = box.reeve("agent repair --json").json();

        assertThat(texts(report.at("/store/unmanaged"))).containsExactly("blog/api", "shop/web");
        assertThat(texts(report.get("lost"))).singleElement().asString().contains("no usable copy", "secrets");
        assertThat(box.reeve("status").out()).containsPattern("web +running .*unmanaged");
        assertThat(alerts()).anyMatch(alert -> alert.contains("reeve down -p blog"));
        assertThat(box.logs("web")).isEqualTo("started\n");
        assertThat(box.startReeve("restart").exits(1).err()).contains("unmanaged", "reeve up");
        box.reeve("up");
        web.expectUntouchedAndSupervised();
        assertThat(api.isAlive()).isTrue();
        box.reeve("down -p blog");
        assertThat(api.isAlive()).isFalse();
        assertThat(alerts()).noneMatch(alert -> alert.contains("store"));
    }

    @Test
    void anOlderCopyUndoesNothingThatWasDoneSince() {
        box.up("{same: {command: sleep 600}, changed: {command: sleep 601}, gone: {command: sleep 602}}");
        box.stopAgent();
        box.shell("cp $REEVE_HOME/state/agent.db older.db");
        box.up("{same: {command: sleep 600}, changed: {command: sleep 603}, added: {command: sleep 604}}");
        List<String> names = List.of("same", "changed", "added");
        List<ProcessId> running = names.stream().map(box::process).toList();
        assertThat(box.startReeve("agent repair --from reeve.yaml").exits(1).err())
                .contains("not a database");
        assertThat(box.agent().isAlive()).isTrue();

        JsonNode store = box.reeve("agent repair --json --from older.db").json().get("store");

        assertThat(store.get("current").asBoolean()).isFalse();
        assertThat(texts(store.get("unmanaged"))).containsExactly("shop/added", "shop/changed");
        assertThat(texts(store.get("stopped"))).containsExactly("shop/gone");
        assertThat(box.state("gone")).isEqualTo("stopped");
        box.reeve("up");
        assertThat(names.stream().map(box::process)).isEqualTo(running);
    }

    @ParameterizedTest
    @ValueSource(strings = {"rm agent.db*", ": >agent.db"})
    void aRunningAgentWritesItsStoreAgain(String damage) {
        CanaryService web = CanaryService.up(box, "process", "secrets: [key]");
        ProcessId agent = box.agent();

        inState(damage);

        eventually(() -> assertThat(TestFiles.read(box.home().resolve("log/agent.log")))
                .as("with no command to make it look")
                .contains("wrote the store again"));
        assertThat(alerts()).anyMatch(alert -> alert.contains("wrote the store again"));
        assertThat(box.agent()).isEqualTo(agent);
        box.restartAgent();
        web.expectUntouchedAndSupervised();
    }

    @Test
    void aBuildThatCannotStartLeavesTheWorkingAgentAlone() {
        box.up("web: {command: sleep 600}");
        ProcessId agent = box.agent();
        box.shell("cp -a \"$(dirname \"$(readlink /proc/" + box.shim("web").pid() + "/exe)\")\" other-build");
        Path other = box.directory.resolve("other-build/reeve-client");
        String version = "python3 -c \"import sqlite3; db = sqlite3.connect('agent.db');"
                + " db.execute('PRAGMA user_version = %%d' %% (db.execute('PRAGMA user_version').fetchone()[0] + %d))\"";
        List<List<String>> obstacles = List.of(
                List.of(version.formatted(90), version.formatted(-90), "from a newer Reeve"),
                List.of("echo '{\"version\":99}' >networks.json", "rm networks.json", "from a newer Reeve"),
                List.of("mkdir images; echo '{\"version\":99}' >images/index.json", "rm -r images", "newer Reeve"),
                List.of("mkdir fleet; echo '{' >fleet/node.json", "rm -r fleet", "reeve agent repair"),
                List.of("mkdir -p ../etc; echo 'memroy: 1' >../etc/agent.yaml", "rm ../etc/agent.yaml", "memroy"));

        for (List<String> obstacle : obstacles) {
            inState(obstacle.get(0));
            TestProcess start = box.start(other.toString(), "agent", "start");
            assertThat(start.exitCode()).isNotZero();
            assertThat(start.err()).contains(obstacle.get(2));
            assertThat(agent.isAlive()).as(obstacle.get(0)).isTrue();
            inState(obstacle.get(1));
        }

        assertThat(box.start(other.toString(), "agent", "start").exits(0).err()).contains("Replaced the agent");
    }

    @Test
    @Tag("lab")
    void theReleasesDeletedStoreIsTakenFromItsRunningAgent() {
        Path current = box.launcher;
        CanaryService web;
        try {
            box.launcher = ReleasedBuild.client();
            web = CanaryService.up(box, "process", "secrets: [key]");
        } finally {
            box.launcher = current;
        }
        ProcessId agent = box.agent();
        inState("rm agent.db*");
        assertThat(box.startReeve("up").exits(1).err()).contains("agent.db is missing", "reeve agent repair");
        assertThat(agent.isAlive()).isTrue();

        assertThat(box.reeve("agent repair").out()).contains("that the agent had open", "shop/web", "key");

        web.expectUntouchedAndSupervised();
    }
}
