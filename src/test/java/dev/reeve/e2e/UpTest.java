package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.linux.ProcessId;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class UpTest extends EndToEnd {
    @AsBothUsers
    void theHelloExampleComesUpAndGoesDown() {
        TestProcess up = box.reeve("up -f " + Checkout.root().resolve("examples/hello/reeve.yaml"));

        assertThat(up.out()).isEqualTo("hello: 2 running, 1 completed\n");
        assertThat(up.err()).contains("greeter: running").doesNotContain("\033");
        assertThat(box.reeve("logs -p hello").out()).containsPattern("greeter \\| Hello! It is \\d\\d:");
        assertThat(box.reeve("status").out())
                .contains("Agent: PID " + box.agent().pid(), box.home().toString())
                .containsPattern("hello/clock +running +healthy");
        assertThat(box.reeve("ls").out()).containsPattern("hello +1 completed, 2 running .*examples/hello/reeve.yaml");
        box.reeve("down -p hello --volumes");
        assertThat(box.services()).isEmpty();
        assertThat(box.home().resolve("state/instances")).isEmptyDirectory();
        assertThat(box.home().resolve("log/hello")).doesNotExist();
    }

    @Test
    void aJobThatSucceedsIsSuccessAndOneThatFailsIsNamedWithItsCodeAndLastLines() {
        String services = """
                job: {command: "echo because; exit %d"}
                web: {command: sleep 600, depends_on: {job: {condition: service_completed_successfully}}, environment: {V: %<d}}
                other: {command: sleep 600}
                """;
        box.up(services.formatted(0));
        assertThat(box.service("job").get("exit_code").asInt()).isZero();

        box.manifest(services.formatted(3));
        TestProcess failed = box.startReeve("up").exits(1);

        assertThat(failed.err()).contains("error: job exited with code 3\n  | because\nStill waiting: web.");
        assertThat(box.services())
                .map(service -> service.get("state").asString())
                .containsExactly("failed", "running", "waiting");
        assertThat(box.service("web").get("reason").asString()).contains("job");
    }

    @Test
    void aServiceThatFailsAtOnceIsCaughtAndRetriedUntilItWorksWithItsOutputKept() {
        box.manifest("web: {command: 'cat late && exec sleep 600', backoff: {initial: 100ms, max: 100ms}}");

        assertThat(box.startReeve("up").exits(1).err()).contains("web exited with code 1", "cat: late: No such file");
        eventually(() -> assertThat(box.service("web").get("restarts").asInt()).isGreaterThan(1));
        box.write("late", "at last\n");

        eventually(() -> assertThat(box.logs("web")).startsWith("cat: late").endsWith("at last\n"));
    }

    @Test
    void aDependencyThatIsHealthyOnlyOnItsSecondLaunchIsWaitedFor() {
        box.manifest("""
                db:
                  command: test -e first && touch second; touch first; exec sleep 600
                  healthcheck: {test: "test -e second || { echo not yet; exit 1; }"}
                  start_timeout: 2s
                web: {command: test -e second && exec sleep 600, depends_on: [db], restart: no}
                """);

        assertThat(box.startReeve("up").exits(1).err()).contains("db was not ready within 2s");

        eventually(() -> assertThat(box.state("web")).isEqualTo("running"));
        assertThat(box.events())
                .anyMatch(event -> event.startsWith("boot failed: db"))
                .containsSubsequence("db healthy", "web starting");
    }

    @Test
    void upAgainRestartsOnlyWhatChangedAndRemovesWhatIsGone() {
        box.up("same: {command: sleep 600}\nchanged: {command: sleep 600}\ngone: {command: sleep 600}");
        List<ProcessId> before =
                Stream.of("same", "changed", "gone").map(box::process).toList();
        box.manifest("same: {command: sleep 600, scale: 2}\nchanged: {command: sleep 600, environment: {A: 1}}");

        assertThat(box.reeve("up --dry-run").out())
                .containsPattern("changed +restart +changed: environment.A")
                .containsPattern("gone +remove")
                .containsPattern("same +update");
        assertThat(before).allMatch(ProcessId::isAlive);
        box.reeve("up");

        assertThat(before).map(ProcessId::isAlive).containsExactly(true, false, false);
        assertThat(box.reeve("up").out()).isEqualTo("shop: 3 running; nothing changed\n");
    }

    @AsBothUsers
    void onlyDeclaredSourcesReachTheEnvironment() {
        box.environment.putAll(Map.of("LEAK", "1", "TZ", "UTC", "JAVA_TOOL_OPTIONS", "-Xbogus", "LC_ALL", "C"));
        box.write("vars", "\uFEFFKEY=\"é\r\nb\"\r\n");
        box.up("web: {command: [env], environment: [OLD=1, JAVA_TOOL_OPTIONS, LC_ALL], env_file: vars}");
        assertThat(box.logs("web").lines().map(line -> line.replaceFirst("(REEVE_RUN_ID|PATH|HOME)=.*", "$1")))
                .containsExactly(
                        "HOME",
                        "JAVA_TOOL_OPTIONS=-Xbogus",
                        "KEY=é",
                        "b",
                        "LANG=C.UTF-8",
                        "LC_ALL=C",
                        "OLD=1",
                        "PATH",
                        "REEVE_REPLICA=1",
                        "REEVE_RUN_ID",
                        "TZ=UTC");

        box.up("web: {command: 'echo $${OLD-gone} $${LEAK-none} $$TZ $$REEVE_REPLICA', scale: 2}");
        box.environment.put("TZ", "Asia/Tokyo");
        box.stopAgent();
        assertThat(box.reeve("up").out()).contains("nothing changed");
        box.reeve("restart web");

        assertThat(box.logs("web").lines().filter(line -> line.contains(" ")))
                .containsExactlyInAnyOrder("gone none UTC 1", "gone none UTC 2", "gone none UTC 1", "gone none UTC 2");
    }

    @Test
    void anInvalidManifestChangesNothingAndItsProjectCanStillBeTakenDown() {
        box.up("web: {command: sleep 600}");
        ProcessId web = box.process("web");

        box.manifest("web: {command: touch ran, cap_add: [kill]}\nbad: {command: a, user: no-such-user}");
        assertThat(box.startReeve("up").exits(2).err())
                .contains("reeve.yaml:2:29: error:", "this key for a process", "no user 'no-such-user'");
        box.write("reeve.yaml", "name: [");
        box.startReeve("up").exits(2);

        assertThat(box.process("web")).isEqualTo(web);
        box.reeve("down");
        assertThat(web.isAlive()).isFalse();
        assertThat(box.directory.resolve("ran")).doesNotExist();
    }

    @Test
    void aProjectBelongsToItsManifestUntilThatIsGone() {
        box.up("web: {command: sleep 600, working_dir: /}");
        ProcessId web = box.process("web");
        box.write("other/shop/reeve.yaml", box.read("reeve.yaml"));

        assertThat(box.startReeve("up -f other/shop/reeve.yaml").exits(1).err())
                .contains("belongs to " + box.directory.resolve("reeve.yaml"));
        box.startReeve("-f other/shop/reeve.yaml down").exits(1);
        box.shell("rm reeve.yaml");
        assertThat(box.process("web")).isEqualTo(web);
        box.reeve("up -f other/shop/reeve.yaml");

        assertThat(box.reeve("ls").out()).contains("other/shop/reeve.yaml");
        box.write("reeve.yaml", box.read("other/shop/reeve.yaml"));
        box.reeve("up --take-over");
        assertThat(box.process("web")).isEqualTo(web);
    }

    @AsBothUsers
    void aServiceThatCannotBeLaunchedReportsWhy() {
        box.write("text", "");
        box.shell("echo '#!/no/such/interpreter' >orphan; chmod 755 orphan");
        box.manifest("""
                absent: {command: [no-such-program]}
                denied: {command: [./text]}
                folder: {command: [sleep, 600], working_dir: nowhere}
                interpreter: {command: [./orphan]}
                """);

        box.startReeve("up").exits(1);

        eventually(() -> assertThat(box.services())
                .map(service -> service.get("state").asString() + " "
                        + service.get("reason").asString().replaceFirst(";.*", ""))
                .containsExactly(
                        "backing_off could not start: 'no-such-program' is not in the service's PATH",
                        "failed could not start: " + box.directory.resolve("text") + " is not executable",
                        "backing_off could not start: its working_dir " + box.directory.resolve("nowhere")
                                + " is not a directory",
                        "backing_off could not start: cannot run './orphan': no such file or directory"));
    }
}
