package dev.reeve.e2e;

import static dev.reeve.e2e.Sandbox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.linux.ProcessId;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

/** Reeve as a container's PID 1. */
class FirstProcessTest extends EndToEnd {
    private static final String NO_CGROUPS = "mount -t tmpfs -o ro none /sys/fs/cgroup";
    private static final String READ_ONLY_CGROUPS =
            "findmnt -rno TARGET -t cgroup,cgroup2 | xargs -n 1 mount -o remount,bind,ro";

    @Override
    protected Who who() {
        return Who.ROOT;
    }

    private Job contain(String cgroups, String arguments) {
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

    private static ProcessId initOf(Job container) {
        return ProcessId.of((int) ProcessHandle.of(container.id().pid())
                        .flatMap(outer -> outer.children().findFirst())
                        .orElseThrow()
                        .pid())
                .orElseThrow();
    }

    private Job inside(Job container, String script) {
        return box.start("nsenter", "--target", "" + initOf(container).pid(), "--pid", "--mount", "sh", "-ec", script)
                .exits(0);
    }

    @Test
    void itReapsOrphansOutlivesItsAgentAndStopsServicesInOrder() {
        box.manifest(Pair.SERVICES);
        Job container = contain(READ_ONLY_CGROUPS, "up --attach");
        eventually(() -> assertThat(container.err()).containsPattern("web.*running"));
        Path pidFile = box.home().resolve("run/agent.pid");
        String agent = Texts.read(pidFile).strip();

        String orphan = inside(container, "sleep 600 & echo $!").out().strip();
        inside(container, "kill " + orphan + "; kill -KILL " + agent);

        eventually(() -> assertThat(inside(container, "ls /proc").out().lines()).doesNotContain(orphan, agent));
        eventually(() -> assertThat(Texts.read(pidFile).strip()).isNotEmpty().isNotEqualTo(agent));
        assertThat(container.err()).contains("The agent has died");
        eventually(() -> assertThat(container.err()).containsPattern("(?s)has died.*web: running"));
        String second = Texts.read(pidFile).strip();
        inside(container, "kill -TERM " + second);
        eventually(() -> assertThat(Texts.read(pidFile).strip()).isNotEmpty().isNotEqualTo(second));
        assertThat(Pair.order(box)).isEqualTo(Pair.STARTED);

        Sandbox.signal(initOf(container), "TERM");

        container.exits(0);
        assertThat(Pair.order(box)).isEqualTo(Pair.STARTED_AND_STOPPED);
        assertThat(pidFile).doesNotExist();
    }

    @Test
    void anAgentThatIsPidOneBootsServicesComesBackAfterACrashAndStopsThemInOrder() {
        box.up(Pair.SERVICES);
        eventually(() -> assertThat(Pair.order(box)).isEqualTo(Pair.STARTED));
        box.shell("\"$0\" agent stop --stop-services && rm order");
        Job container = contain(NO_CGROUPS, "agent run");
        eventually(() -> assertThat(Pair.order(box)).isEqualTo(Pair.STARTED));
        eventually(() -> assertThat(container.err()).contains("listens on"));
        inside(container, "kill -KILL " + Texts.read(box.home().resolve("run/agent.pid")));
        eventually(() -> assertThat(container.err()).containsPattern("(?s)has died.*listens on"));
        assertThat(Pair.order(box)).isEqualTo(Pair.STARTED);

        Sandbox.signal(initOf(container), "TERM");

        container.exits(0);
        assertThat(Pair.order(box)).isEqualTo(Pair.STARTED_AND_STOPPED);
    }

    @Test
    void itExitsWithItsServicesAndReportsWhetherTheyFailed() {
        box.manifest("job: {command: echo done; exit 3, restart: no}");

        assertThat(contain(NO_CGROUPS, "up --attach").exits(1).out()).contains("done");
    }
}
