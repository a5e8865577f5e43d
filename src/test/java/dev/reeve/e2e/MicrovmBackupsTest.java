package dev.reeve.e2e;

import static dev.reeve.e2e.Sandbox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.linux.ProcessId;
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
    protected Who who() {
        return Who.ROOT;
    }

    @Test
    void aGuestIsThawedWhenTheAgentDiesAndWhenItIsStopped() {
        TestKernel.furnish(box);
        BackupScenario scenario = new BackupScenario(box);
        box.up(SERVICES, "volumes: {data: {driver_opts: {size: 64m}}}");

        ProcessId agent = box.agent();
        BackupScenario.Held killed = holdFrozen(scenario);
        Sandbox.kill(agent);
        assertThat(killed.job().code()).isNotZero();
        box.inside("vm", "echo thawed >/data/mark");
        scenario.expectNoDrafts();

        BackupScenario.Held stopped = holdFrozen(scenario);
        box.reeve("stop");
        stopped.resume().exits(0);
        assertThat(box.shell("tar -xOf data.tar ./stopped; tar -xOf data.tar ./mark")
                        .out())
                .isEqualTo("clean\nthawed\n");

        Job start = box.begin("start");
        eventually(() -> assertThat(Texts.list(scenario.data().resolveSibling("holders")))
                .isNotEmpty());
        assertThat(box.reeve("volume backup shop_data data.tar").out())
                .as("of a guest that is booting")
                .contains("its users were frozen");
        start.exits(0);
        scenario.expectOneMoment("data.tar");
    }

    private BackupScenario.Held holdFrozen(BackupScenario scenario) {
        box.inside("vm", "rm -f /tmp/held; touch /tmp/hold; until [ -e /tmp/held ]; do usleep 200000; done");
        BackupScenario.Held held = scenario.awaitFirstCopy(box.begin("volume backup shop_data data.tar"));
        Sandbox.signal(held.mirror(), "STOP");
        box.inside("vm", "rm /tmp/hold");
        // A write to a frozen file system waits in this kernel function.
        Awaitility.await()
                .atMost(Duration.ofMinutes(2))
                .pollInterval(Duration.ofSeconds(1))
                .until(() -> box.inside("vm", "cat /proc/[0-9]*/wchan 2>/dev/null || true")
                        .contains("percpu_rwsem_wait"));
        return held;
    }
}
