package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.Map;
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
    void aServiceThatFailsAtOnceIsCaughtAndRetriedUntilItWorksWithItsOutputKept() {
        box.manifest("web: {command: 'cat late && exec sleep 600', backoff: {initial: 100ms, max: 100ms}}");

        assertThat(box.startReeve("up").exits(1).err()).contains("web exited with code 1", "cat: late: No such file");
        eventually(() -> assertThat(box.service("web").get("restarts").asInt()).isGreaterThan(1));
        box.write("late", "at last\n");

        eventually(() -> assertThat(box.logs("web")).startsWith("cat: late").endsWith("at last\n"));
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
