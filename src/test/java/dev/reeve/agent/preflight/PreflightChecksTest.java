package dev.reeve.agent.preflight;

import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.agent.AgentFixture;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.testing.TestFiles;
import dev.reeve.testing.TestMachine;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Ports, memory and files, as an agent in this process checks them. */
class PreflightChecksTest {
    @AutoClose
    private AgentFixture agent;

    @BeforeEach
    void start(@TempDir Path directory) throws IOException, InterruptedException {
        agent = new AgentFixture(directory);
    }

    @Test
    void theHostsReserveIsASettingAndAMistakeInItIsNamed() throws IOException, InterruptedException {
        agent.manifest(
                "a: {command: sleep 600, mem_limit: 64m}\nb: {command: sleep 600, mem_limit: 64m, depends_on: [a]}");
        agent.stop();
        Path file = agent.home().resolve("etc/agent.yaml");
        TestFiles.write(file, "memory: {resreve: 1g}");
        assertThat(agent.startReeve("up").exits(2).err()).contains("agent.yaml:1:10", "Did you mean 'reserve'?");
        String settings = "memory: {reserve: " + (CurrentProcess.totalMemoryBytes() - (100 << 20)) + ", overhead: 2m}";
        TestFiles.write(file, settings);

        String report =
                "its mem_limit of 64m does not fit: 34M of the 100M that can be allocated is left; lower it to 32m, or stop shop/a (66M)";
        assertThat(agent.startReeve("check --host").exits(1).out())
                .contains("b: pre-flight error (capacity): " + report);
        agent.restartWith(settings);
        assertThat(agent.startReeve("up").exits(1).err()).contains("b could not start: " + report);
        assertThat(agent.state("a")).isEqualTo("running");
    }

    @Test
    void inAComposeFileOnlyReservationsCountAndTheyChangeWithoutARestart() throws IOException, InterruptedException {
        agent.restartWith("memory: {reserve: " + (CurrentProcess.totalMemoryBytes() - (100 << 20)) + "}");
        String manifest = """
                services:
                  a: {runtime: process, command: sleep 600, mem_limit: 1g, mem_reservation: %s}
                  b: {runtime: process, command: sleep 600, mem_limit: 1g, mem_reservation: %s}
                """;
        agent.write("compose.yaml", manifest.formatted("", "64m"));
        agent.reeve("up");
        int a = agent.pid("a");

        agent.write("compose.yaml", manifest.formatted("64m", "64m"));
        assertThat(agent.startReeve("up").exits(1).err())
                .contains("its mem_reservation of 64m does not fit", "Nothing was changed");
        agent.write("compose.yaml", manifest.formatted("64m", ""));
        agent.reeve("up");
        assertThat(agent.pid("a")).isEqualTo(a);
        assertThat(agent.startReeve("check --host -p other").exits(1).out()).contains("stop shop/a (65M)");
    }

    @Test
    void aProgramThatAnyoneCanChangeRunsWithAWarning() throws IOException {
        agent.write("open", "");
        Files.setPosixFilePermissions(agent.directory.resolve("open"), PosixFilePermissions.fromString("rwxrwxrwx"));
        String warning = "any user can change " + agent.directory.resolve("open");

        assertThat(agent.up("web: {command: ./open}").err()).contains("warning: web: " + warning);

        assertThat(agent.reeve("status").out()).contains("running", warning);
        assertThat(agent.reeve("check --host").out()).contains(warning, "can run it");
        assertThat(agent.events()).anyMatch(event -> event.contains("pre-flight warning (files): " + warning));
    }

    @Test
    void noReplicaMovesToABusyPortAndAChangeThatCannotStartStopsNothing() throws IOException, InterruptedException {
        try (ServerSocket stranger = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            String web = "web: {command: sleep 600, scale: 2, ports: [%d], mem_limit: %s}";
            int port = TestMachine.freePort();
            agent.up(web.formatted(port, "32m"));
            int first = agent.pid("web");
            agent.manifest(web.formatted(port, "900t"));
            assertThat(agent.startReeve("up").exits(1).err()).contains("does not fit", "Nothing was changed");
            assertThat(agent.pid("web")).isEqualTo(first);

            agent.manifest(web.formatted(stranger.getLocalPort(), "32m"));
            assertThat(agent.startReeve("check --host").exits(1).out()).contains("is in use by");
            assertThat(agent.startReeve("up").exits(1).err()).contains("is in use by", "rolled back");

            agent.stop();
            agent.manifest("renamed: {command: sleep 600, scale: 2, ports: [%d]}".formatted(port));
            agent.reeve("check --host");
            assertThat(agent.startReeve("check --host -p other").exits(1).out()).contains("reserved by shop/web");
        }
    }
}
