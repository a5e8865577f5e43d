package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.linux.ProcessId;
import dev.reeve.testing.TestFiles;
import java.nio.file.Path;
import java.util.List;

/**
 * Runs a plain user's agent under that user's systemd. Stopping and starting that systemd simulates a shutdown and a
 * boot.
 */
final class UnitScenario {
    private static final String MANAGER = "user@" + TestUser.NOBODY;

    private UnitScenario() {}

    /** Requires a running agent that was started by hand. */
    static void run(TestBox box) {
        asRoot(box, "mkdir -p /var/lib/systemd/linger && touch /var/lib/systemd/linger/nobody");
        box.environment.put("XDG_RUNTIME_DIR", "/run/user/" + TestUser.NOBODY);
        box.up(OrderedServices.SERVICES);
        List<ProcessId> services = List.of(box.process("db"), box.process("web"));
        assertThat(box.home().resolve("state/install-suggested")).exists();
        assertThat(box.reeve("up").err()).doesNotContain("agent install");

        assertThat(box.reeve("agent install --user").err()).contains("Replaced the agent");
        String unit = box.shell("basename .config/systemd/user/reeve-agent*.service")
                .out()
                .strip();
        ProcessId first = agent(box);
        assertThat(TestFiles.read(Path.of("/proc/" + first.pid() + "/cgroup"))).endsWith("/" + unit + "\n");

        TestBox.kill(first);
        box.shell("until systemctl --user -q is-active " + unit + " && [ \"$(cat $REEVE_HOME/run/agent.pid)\" != "
                + first.pid() + " ]; do sleep 1; done");
        assertThat(List.of(box.process("db"), box.process("web"))).isEqualTo(services);

        asRoot(box, "systemctl stop " + MANAGER);
        assertThat(OrderedServices.order(box)).isEqualTo(OrderedServices.STARTED_AND_STOPPED);

        box.shell("rm order");
        asRoot(box, "systemctl start --job-mode=ignore-dependencies " + MANAGER);
        box.shell("until systemctl --user -q is-active " + unit + "; do sleep 1; done");
        eventually(() -> assertThat(OrderedServices.order(box)).isEqualTo(OrderedServices.STARTED));
    }

    private static ProcessId agent(TestBox box) {
        return ProcessId.of(Integer.parseInt(
                        TestFiles.read(box.home().resolve("run/agent.pid")).strip()))
                .orElseThrow();
    }

    private static void asRoot(TestBox box, String script) {
        box.startAsTester(List.of("sh", "-ec", script)).exits(0);
    }
}
