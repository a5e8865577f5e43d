package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.reeve.host.daemon.ReeveHome;
import dev.reeve.host.daemon.UnitSet;
import dev.reeve.host.daemon.UnitTemplates;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Checks the unit files, and the daemons' side of systemd's protocols. {@link UnitScenario} runs them under a real
 * systemd.
 */
class SystemdTest extends EndToEnd {
    private static final String LISTENER = """
            import socket, sys
            listener = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
            listener.bind(sys.argv[1].replace('@', '\\0'))
            print('listening', flush=True)
            while True:
                print(listener.recv(4096).decode(), flush=True)
            """;

    @Override
    protected TestUser user() {
        return TestUser.ROOT;
    }

    private TestProcess listen(String address) {
        TestProcess listener = box.start("python3", "-c", LISTENER, address);
        eventually(() -> assertThat(listener.out()).contains("listening"));
        return listener;
    }

    private UnitTemplates units(String home, Path client, boolean system) {
        Map<String, String> environment = Map.of("REEVE_HOME", home, "PATH", home + "/bin:/usr/bin");
        return new UnitTemplates(ReeveHome.of(environment, box.directory, 0), client, environment, system);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void unitsPassSystemdsChecksAndKeepOddPathsAsTheyAre(boolean system) throws IOException {
        String home = box.directory + "/a \"b\" \\n 'c' %h ${HOME} @CLIENT@ é";
        Path client = box.directory.resolve("my 100%n $build/reeve");
        box.start("install", "-D", "/bin/true", client.toString()).exits(0);
        UnitTemplates units = units(home, client, system);
        for (UnitSet set : List.of(units.agent(), units.server(8443, "::1"))) {
            set.files().forEach((name, text) -> box.write("units/" + name, text));
            set.choices().forEach((name, text) -> box.write("units/" + name, text));
        }
        String verify = "XDG_RUNTIME_DIR=$PWD systemd-analyze verify --man=no " + (system ? "" : "--user ")
                + "units/*.service units/*.socket 2>&1";

        assertThat(box.shell(verify).out()).doesNotContain("reeve");

        assertThat(box.shell("SYSTEMD_LOG_LEVEL=debug " + verify).out())
                .contains(
                        "Environment: REEVE_HOME=" + home + "\n",
                        "Environment: PATH=" + home + "/bin:/usr/bin\n",
                        "RequiresMountsFor: " + home + "/state ",
                        "AssertFileIsExecutable: " + client + " ",
                        "ListenStream: [::1]:8443")
                .doesNotContain("ListenStream: [::]:8443");
    }

    @Test
    void aPathThatNoUnitCanHoldIsRefused() {
        assertThatThrownBy(units("/a\nExecStartPre=/bin/false", box.launcher, true)::agent)
                .hasMessageContaining("control character");
        assertThatThrownBy(units("/a", Path.of("/it's/reeve"), true)::agent).hasMessageContaining("Move Reeve");
    }

    @Test
    void theAgentNotifiesSystemdAndLogsWithJournalLevels() {
        TestProcess systemd = listen(box.directory + "/notify");
        String run = "export NOTIFY_SOCKET=$PWD/notify WATCHDOG_USEC=300000"
                + " JOURNAL_STREAM=$(stat -Lc %d:%i /proc/$$/fd/2); exec \"$0\" agent run --unit";
        box.up("web: {command: env; sleep 600}");

        TestProcess agent = box.start("sh", "-c", run, box.launcher.toString());

        eventually(() -> assertThat(systemd.out()).as(agent.err()).contains("READY=1\nWATCHDOG=1\nWATCHDOG=1\n"));
        assertThat(box.agent()).as("it took over").isEqualTo(agent.id());
        box.reeve("restart");
        assertThat(box.logs("web") + box.execIn("web", "env")).contains("PATH=").doesNotContain("NOTIFY", "WATCHDOG");
        assertThat(agent.err()).startsWith("<6>INFO agent ");

        TestProcess second = box.start("sh", "-c", run, box.launcher.toString()).exits(1);
        assertThat(second.err()).startsWith("<3>error: The agent did not start");
        box.writeSettings("nonsense: 1");
        assertThat(box.start("sh", "-c", run, box.launcher.toString())
                        .exits(2)
                        .err()
                        .lines())
                .hasSizeGreaterThan(1)
                .allMatch(line -> line.startsWith("<3>"));
        box.writeSettings("");

        TestBox.signal(agent.id(), "TERM");
        agent.exits(0);
        eventually(() -> assertThat(systemd.out()).contains("STATUS=The agent is already running", "STOPPING=1"));
    }

    @Test
    void theServerAnswersTheCallerWhoseConnectionStartedIt() {
        int port = TestBox.freePort();
        String address = "@" + box.directory;
        TestProcess systemd = listen(address);
        box.reeve("server init");
        TestProcess server = box.start(
                "sh",
                "-c",
                "exec systemd-socket-activate -l 127.0.0.1:$1 -E NOTIFY_SOCKET=$2 -E WATCHDOG_USEC=300000"
                        + " -E REEVE_HOME -E REEVE_SANITIZE \"$0\" serve --port $1",
                box.launcher.toString(),
                "" + port,
                address);
        eventually(() -> assertThat(server.err()).contains("Listening on"));
        assertThat(box.home().resolve("run/server-" + port + ".pid")).doesNotExist();

        TestProcess caller =
                box.shell("curl -sS --cacert $REEVE_HOME/etc/server/ca.crt https://localhost:" + port + "/health");

        assertThat(caller.out()).isEqualTo("{\"status\":\"ok\"}");
        eventually(() -> assertThat(systemd.out()).contains("READY=1\nWATCHDOG=1\nWATCHDOG=1\n"));
        box.reeve("server stop --port " + port);
        server.exits(0);
    }

    @Test
    void withoutSystemdInstallExplainsWhatToDoAndUpDoesNotSuggestIt() {
        box.inMountNamespace("mount -t tmpfs none /run");
        box.environment.remove("REEVE_SYSTEMD");

        assertThat(box.startReeve("agent install").exits(1).err()).contains("systemd is not running", "@reboot");
        assertThat(box.up("web: {command: sleep 600}").err()).doesNotContain("agent install");
    }
}
