package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.linux.ProcessId;
import dev.reeve.testing.TestFiles;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

/** Reeve as a container's PID 1. */
class PidOneTest extends EndToEnd {
    private static final String NO_CGROUPS = "mount -t tmpfs -o ro none /sys/fs/cgroup";
    private static final String READ_ONLY_CGROUPS =
            "findmnt -rno TARGET -t cgroup,cgroup2 | xargs -n 1 mount -o remount,bind,ro";

    @Override
    protected TestUser user() {
        return TestUser.ROOT;
    }

    private TestProcess startAsPidOne(String cgroups, String arguments) {
        return box.start(
                "unshare",
                "--pid",
                "--mount-proc",
                "--kill-child",
                "sh",
                "-ec",
                cgroups + "; exec \"$0\" " + arguments,
                box.launcher.toString());
    }

    private static ProcessId initOf(TestProcess container) {
        return ProcessId.of((int) ProcessHandle.of(container.id().pid())
                        .flatMap(outer -> outer.children().findFirst())
                        .orElseThrow()
                        .pid())
                .orElseThrow();
    }

    private TestProcess inside(TestProcess container, String script) {
        return box.start("nsenter", "--target", "" + initOf(container).pid(), "--pid", "--mount", "sh", "-ec", script)
                .exits(0);
    }

    @Test
    void itReapsOrphansOutlivesItsAgentAndStopsServicesInOrder() {
        box.manifest(OrderedServices.SERVICES);
        TestProcess container = startAsPidOne(READ_ONLY_CGROUPS, "up --attach");
        eventually(() -> assertThat(container.err()).containsPattern("web.*running"));
        Path pidFile = box.home().resolve("run/agent.pid");
        String agent = TestFiles.read(pidFile).strip();

        String orphan = inside(container, "sleep 600 & echo $!").out().strip();
        inside(container, "kill " + orphan + "; kill -KILL " + agent);

        eventually(() -> assertThat(inside(container, "ls /proc").out().lines()).doesNotContain(orphan, agent));
        eventually(
                () -> assertThat(TestFiles.read(pidFile).strip()).isNotEmpty().isNotEqualTo(agent));
        assertThat(container.err()).contains("The agent has died");
        eventually(() -> assertThat(container.err()).containsPattern("(?s)has died.*web: running"));
        String second = TestFiles.read(pidFile).strip();
        inside(container, "kill -TERM " + second);
        eventually(
                () -> assertThat(TestFiles.read(pidFile).strip()).isNotEmpty().isNotEqualTo(second));
        assertThat(OrderedServices.order(box)).isEqualTo(OrderedServices.STARTED);

        TestBox.signal(initOf(container), "TERM");

        container.exits(0);
        assertThat(OrderedServices.order(box)).isEqualTo(OrderedServices.STARTED_AND_STOPPED);
        assertThat(pidFile).doesNotExist();
    }

    @Test
    void anAgentThatIsPidOneBootsServicesComesBackAfterACrashAndStopsThemInOrder() {
        box.up(OrderedServices.SERVICES);
        eventually(() -> assertThat(OrderedServices.order(box)).isEqualTo(OrderedServices.STARTED));
        box.shell("\"$0\" agent stop --stop-services && rm order");
        TestProcess container = startAsPidOne(NO_CGROUPS, "agent run");
        eventually(() -> assertThat(OrderedServices.order(box)).isEqualTo(OrderedServices.STARTED));
        eventually(() -> assertThat(container.err()).contains("listens on"));
        inside(container, "kill -KILL " + TestFiles.read(box.home().resolve("run/agent.pid")));
        eventually(() -> assertThat(container.err()).containsPattern("(?s)has died.*listens on"));
        assertThat(OrderedServices.order(box)).isEqualTo(OrderedServices.STARTED);

        TestBox.signal(initOf(container), "TERM");

        container.exits(0);
        assertThat(OrderedServices.order(box)).isEqualTo(OrderedServices.STARTED_AND_STOPPED);
    }

    @Test
    void itExitsWithItsServicesAndReportsWhetherTheyFailed() {
        box.manifest("job: {command: echo done; exit 3, restart: no}");

        assertThat(startAsPidOne(NO_CGROUPS, "up --attach").exits(1).out()).contains("done");
    }
}
