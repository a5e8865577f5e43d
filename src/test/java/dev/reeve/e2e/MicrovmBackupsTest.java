package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.linux.ProcessId;
import dev.reeve.testing.TestFiles;
import java.time.Duration;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("lab")
class MicrovmBackupsTest extends EndToEnd {
    /** As in {@link BackupScenario}, the probe can delay a freeze. */
    private static final String SERVICES = """
            vm:
              image: box
              runtime: microvm
              mem_limit: 128m
              network_mode: none
              command: sh -c 'trap "echo clean >/data/stopped; exit" TERM; n=0; while :; do n=$$((n+1)); for f in a z; do echo $$n >/data/$$f.new; mv /data/$$f.new /data/$$f; done; echo $$n; usleep 200000; done'
              stop_grace_period: 10m
              volumes: [data:/data]
              healthcheck: {test: 'while [ -e /tmp/hold ]; do touch /tmp/held; usleep 200000; done', interval: 2s, timeout: 10m}
            """;

    @Override
    protected TestUser user() {
        return TestUser.ROOT;
    }

    @Test
    void aGuestIsThawedWhenTheAgentDiesAndWhenItIsStopped() {
        TestKernel.isolateWithKernel(box);
        BackupScenario scenario = new BackupScenario(box);
        box.up(SERVICES, "volumes: {data: {driver_opts: {size: 64m}}}");

        ProcessId agent = box.agent();
        BackupScenario.PausedBackup killed = pauseFrozen(scenario);
        TestBox.kill(agent);
        assertThat(killed.job().exitCode()).isNotZero();
        box.execIn("vm", "echo thawed >/data/mark");
        scenario.expectNoDrafts();

        BackupScenario.PausedBackup stopped = pauseFrozen(scenario);
        box.reeve("stop");
        stopped.resume().exits(0);
        assertThat(box.shell("tar -xOf data.tar ./stopped; tar -xOf data.tar ./mark")
                        .out())
                .isEqualTo("clean\nthawed\n");

        TestProcess start = box.startReeve("start");
        eventually(() -> assertThat(TestFiles.list(scenario.data().resolveSibling("holders")))
                .isNotEmpty());
        assertThat(box.reeve("volume backup shop_data data.tar").out())
                .as("of a guest that is booting")
                .contains("its users were frozen");
        start.exits(0);
        scenario.expectConsistent("data.tar");
    }

    private BackupScenario.PausedBackup pauseFrozen(BackupScenario scenario) {
        box.execIn("vm", "rm -f /tmp/held; touch /tmp/hold; until [ -e /tmp/held ]; do usleep 200000; done");
        BackupScenario.PausedBackup held = scenario.awaitFirstCopy(box.startReeve("volume backup shop_data data.tar"));
        TestBox.signal(held.mirror(), "STOP");
        box.execIn("vm", "rm /tmp/hold");
        // A write to a frozen file system waits in this kernel function.
        Awaitility.await()
                .atMost(Duration.ofMinutes(2))
                .pollInterval(Duration.ofSeconds(1))
                .until(() -> box.execIn("vm", "cat /proc/[0-9]*/wchan 2>/dev/null || true")
                        .contains("percpu_rwsem_wait"));
        return held;
    }
}
