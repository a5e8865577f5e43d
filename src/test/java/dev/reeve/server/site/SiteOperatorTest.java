package dev.reeve.server.site;

import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.json.Json;
import dev.reeve.host.daemon.ReeveHome;
import dev.reeve.manifest.ServerAddress;
import dev.reeve.manifest.settings.Site;
import dev.reeve.server.site.SiteNodeReport.Result;
import dev.reeve.server.site.SiteNodeReport.Step;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SiteOperatorTest {
    private static final ServerAddress SERVER = new ServerAddress("parent.invalid", 1);

    private final List<SiteNodeReport> reports = new ArrayList<>();
    private FakeMachines machines;

    @BeforeEach
    void createMachines(@TempDir Path root) throws IOException {
        machines = FakeMachines.in(root);
        machines.write("parent/status", "{\"running\": true, \"healthy\": true, \"port\": 1, \"specs\": 1}");
        machines.write("top/reports", "");
        machines.write("top/result", """
                {"project":"p","ok":true,"plan":[],"failures":[],"services":[],"orphans":[],"deleted":[],"kept":[]}
                """);
    }

    @Test
    void aMissingNodeIsCreatedAndConfiguredBeforeItsChildren() throws Exception {
        machines.write("top/ssh-error", "Connection refused\n");

        assertThat(run(false, node("top", node("leaf")), Step.CREATE)).isTrue();

        assertThat(logOfTop())
                .containsExactly(
                        "top: create",
                        "top: config --apply",
                        "top: server init",
                        "top: server import",
                        "top: site walk");
        assertThat(machines.root().resolve("top/received")).hasContent("bundle of web");
        assertThat(reports).extracting(SiteNodeReport::message).contains("got [token]");
    }

    @Test
    void aNodeThatAnswersIsNotCreatedAgain() throws Exception {
        assertThat(run(false, node("top"), Step.CREATE)).isTrue();
        assertThat(logOfTop()).containsExactly("top: config --apply");
    }

    @Test
    void aFailureSkipsAllDescendantsAndLaterSteps() throws Exception {
        machines.write("top/ssh-error", "Permission denied\n");

        assertThat(run(false, node("top", node("middle", node("leaf"))), Step.CREATE, Step.VERIFY))
                .isFalse();

        assertThat(results()).containsExactly("top FAILED", "top/middle SKIPPED", "top/middle/leaf SKIPPED");
        assertThat(logOfTop()).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({"OK, true", "FAILED, false"})
    void aNodeIsDestroyedOnlyAfterItsChildren(Result child, boolean destroyed) throws Exception {
        machines.write("top/reports", Json.write(new SiteNodeReport("leaf", Step.DESTROY, child, "", 0)) + "\n");

        assertThat(run(false, node("top", node("leaf")), Step.DESTROY)).isEqualTo(destroyed);

        assertThat(results()).containsExactly("top/leaf " + child, "top " + child);
        assertThat(logOfTop().getLast()).isEqualTo(destroyed ? "top: destroy" : "top: site walk");
    }

    @ParameterizedTest
    @CsvSource({
        "Connection refused, false, false, true",
        "Connection refused, true, false, false",
        "Permission denied, false, false, false",
        "Permission denied, true, true, true"
    })
    void anUnreachableNodeThatExistsOrHasChildrenNeedsForce(
            String error, boolean hasChild, boolean force, boolean destroyed) throws Exception {
        machines.write("top/ssh-error", error + "\n");

        assertThat(run(force, hasChild ? node("top", node("leaf")) : node("top"), Step.DESTROY))
                .isEqualTo(destroyed);
        assertThat(logOfTop().contains("top: destroy")).isEqualTo(destroyed);
    }

    @Test
    void theServerIsStoppedOnlyIfTheOperatorStartedIt() throws Exception {
        run(false, node("top"));
        machines.write("parent/status", "{\"running\": false, \"healthy\": false, \"port\": 1, \"specs\": 1}");
        run(false, node("top"));

        assertThat(machines.log())
                .containsExactly(
                        "parent: server status",
                        "parent: server status",
                        "parent: server start",
                        "parent: server stop");
    }

    private static Site.Machine node(String name, Site.Machine... children) {
        String create = "echo $REEVE_NODE: create >>log; echo got $REEVE_TOKEN; rm $REEVE_ADDRESS/ssh-error";
        String destroy = "echo $REEVE_NODE: destroy >>log";
        return new Site.Machine(
                name, name, "web", Site.Mode.PUSH, create, destroy, new Site(SERVER, List.of(children)));
    }

    private boolean run(boolean force, Site.Machine node, Step... steps) throws Exception {
        ReeveHome home = ReeveHome.of(Map.of("REEVE_HOME", "home"), machines.root(), 1);
        return new SiteOperator(machines.local(), home, force, reports::add)
                .run(
                        new Site(SERVER, List.of(node)),
                        List.of(steps),
                        machines.local().at("parent"));
    }

    private List<String> logOfTop() throws IOException {
        return machines.log().stream().filter(line -> line.startsWith("top:")).toList();
    }

    private List<String> results() {
        return reports.stream()
                .filter(report -> report.result() != Result.NOTE)
                .map(report -> report.node() + " " + report.result())
                .toList();
    }
}
