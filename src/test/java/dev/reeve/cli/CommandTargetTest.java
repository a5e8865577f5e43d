package dev.reeve.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.server.http.ServerFixture;
import dev.reeve.testing.InProcessMachine;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What commands say about the fleet or the daemon that they act on. */
class CommandTargetTest {
    @TempDir
    Path directory;

    @Test
    void theVariableOverridesTheChosenContext() throws IOException, InterruptedException {
        try (ServerFixture fleet = new ServerFixture(directory)) {
            fleet.environment.put("REEVE_CONTEXT", "local");
            assertThat(fleet.reeve("context ls").out())
                    .containsOnlyOnce("in use")
                    .contains("local (in use)");

            fleet.environment.put("REEVE_CONTEXT", "test");
            assertThat(fleet.reeve("context use local").out()).contains("once you unset REEVE_CONTEXT");
            assertThat(fleet.reeve("context ls --json").json().findValuesAsString("current"))
                    .containsExactly("false", "true");
            assertThat(fleet.reeve("credential ls").out()).contains("ACCESS");

            fleet.environment.put("REEVE_CONTEXT", "nope");
            assertThat(fleet.reeve("context ls").err()).contains("not a saved context");
        }
    }

    @Test
    void stoppingADaemonThatIsNotRunningSucceeds() throws IOException {
        InProcessMachine machine = new InProcessMachine(directory);

        assertThat(machine.reeve("agent stop --json").json().get("stopped").asBoolean())
                .isFalse();
        assertThat(machine.reeve("server stop --json").json().get("stopped").asBoolean())
                .isFalse();
        assertThat(machine.reeve("server stop").err()).isEmpty();
    }

    @Test
    void stopAndStatusNameAServerOnAnotherPort() throws IOException, InterruptedException {
        InProcessMachine machine = new InProcessMachine(directory);
        machine.reeve("server init");
        // A process does not see its own locks, so another one stands in for the server.
        String hold =
                "import fcntl, sys; f = open(sys.argv[1], 'w'); fcntl.lockf(f, fcntl.LOCK_EX); print(flush=True); input()";
        Path lock = machine.reeveHome().state().resolve("server-18743.lock");
        Process server = new ProcessBuilder("python3", "-c", hold, lock.toString()).start();
        try {
            assertThat(server.getInputStream().read()).isEqualTo('\n');

            assertThat(machine.reeve("server stop").err()).contains("Add --port 18743");
            assertThat(machine.startReeve("server status").exits(1).err()).contains("Add --port 18743");
        } finally {
            server.destroyForcibly().waitFor();
        }
    }
}
