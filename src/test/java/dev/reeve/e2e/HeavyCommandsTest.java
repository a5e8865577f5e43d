package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.linux.ProcessId;
import dev.reeve.testing.TestFiles;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Checks that an expensive command does not burden the agent. bench/isolation measures the times. */
class HeavyCommandsTest extends EndToEnd {
    private static final String PADDING = "x-padding: [" + "a,".repeat(1_000_000) + "a]\n";

    @Override
    protected TestUser user() {
        return TestUser.PLAIN_USER;
    }

    @Test
    void aLargeManifestIsReadOutsideTheAgentWithTheSameResult() {
        box.up("idle: {command: sleep 600}");
        ProcessId agent = box.agent();
        long before = peakKilobytes(agent);
        box.write("key", "hunter2");
        String services = """
                services:
                  web:
                    command: cat $$REEVE_SECRETS_DIR/key; echo " $UNSET"; exec sleep 600
                    secrets: [key]
                secrets: {key: {file: key}}
                """;
        box.write("large/small.yaml", services.replace("file: key", "file: ../key"));
        box.write("large/reeve.yaml", box.read("large/small.yaml") + PADDING);
        box.write("large/broken.yaml", PADDING + "services: {web: {comand: sleep 1}}");

        assertThat(box.reeve("check -f large/reeve.yaml").out())
                .isEqualTo(box.reeve("check -f large/small.yaml").out());
        assertThat(box.reeve("up -f large/reeve.yaml").err()).contains("reeve.yaml:3:14: warning", "UNSET is not set");
        assertThat(box.reeve("logs --raw --file large/reeve.yaml").out()).isEqualTo("hunter2 \n");
        assertThat(box.startReeve("up -f large/broken.yaml").exits(2).err())
                .contains("broken.yaml:2:18", "2 | services: {web: {comand");

        assertThat(box.agent()).isEqualTo(agent);
        assertThat(peakKilobytes(agent) - before).as("the agent's growth in kB").isLessThan(100_000);
    }

    @Test
    void aSmallManifestThatExpandsHugelyIsReadOutsideTheAgent() {
        box.up("idle: {command: sleep 600}");
        ProcessId agent = box.agent();
        long before = peakKilobytes(agent);
        box.write("many.env", lines(3_000, "V%d=x"));
        box.write("many.yaml", "services:\n" + lines(1_000, "  s%d: {command: 'true', env_file: many.env}"));

        box.reeve("check -q -f many.yaml");

        assertThat(box.agent()).isEqualTo(agent);
        assertThat(peakKilobytes(agent) - before).as("the agent's growth in kB").isLessThan(100_000);
    }

    @Test
    void aLogSearchEndsWhenItsCallerDisconnects() {
        box.up("big: {command: 'yes level=info | head -c 400000000; echo done; exec sleep 600',"
                + " logging: {options: {max-size: 500m}}}");
        eventually(() -> assertThat(box.reeve("logs --tail 1").out()).contains("done"));
        ProcessId agent = box.agent();
        String socket = box.home().resolve("run/agent.sock").toString();
        long before = bytesRead(agent);

        for (TestProcess caller : List.of(
                box.startReeve("logs big --level error"),
                box.start("curl", "-s", "--unix-socket", socket, "http://reeve/v1/projects/shop/logs?level=error"))) {
            eventually(() -> assertThat(openFiles(agent)).contains("current.log"));
            caller.kill();
        }

        eventually(() -> assertThat(openFiles(agent)).doesNotContain("current.log"));
        assertThat(bytesRead(agent) - before).as("less than one whole search").isLessThan(400_000_000);
    }

    private String openFiles(ProcessId process) {
        return box.start("ls", "-l", "/proc/" + process.pid() + "/fd")
                .awaitExit()
                .out();
    }

    private long bytesRead(ProcessId process) {
        String counters =
                box.start("cat", "/proc/" + process.pid() + "/io").exits(0).out();
        return Long.parseLong(counters.replaceFirst("(?s)rchar: (\\d+).*", "$1"));
    }

    private static String lines(int count, String format) {
        return IntStream.range(0, count).mapToObj(format::formatted).collect(joining("\n", "", "\n"));
    }

    private static long peakKilobytes(ProcessId process) {
        return Long.parseLong(TestFiles.read(Path.of("/proc/" + process.pid() + "/status"))
                .replaceFirst("(?s).*VmHWM:\\s*(\\d+).*", "$1"));
    }
}
