package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.reeve.base.linux.ProcessId;
import dev.reeve.testing.TestFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Checks what a service's process inherits, and what it leaves on the host. */
class ProcessTest extends EndToEnd {
    @Override
    protected TestUser user() {
        return TestUser.ROOT;
    }

    @Test
    void aServiceGetsThreeDescriptorsDefaultSignalsAndItsLimits() {
        box.manifest(
                "web: {command: [sleep, 600], ulimits: {nofile: {soft: 100, hard: 200}, core: 0}}\nplain: {command: ulimit -Sn; ulimit -Hn}");
        box.shell("trap '' INT PIPE USR1; umask 077; ulimit -Sn 256; \"$0\" up 8</dev/null");
        Path proc = Path.of("/proc/" + box.process("web").pid());

        assertThat(TestFiles.list(proc.resolve("fd")))
                .map(fd -> fd.getFileName().toString())
                .containsExactly("0", "1", "2");
        assertThat(TestFiles.read(proc.resolve("status")))
                .contains("SigBlk:\t0000000000000000", "SigIgn:\t0000000000000000", "Umask:\t0022");
        assertThat(TestFiles.read(proc.resolve("limits"))).containsPattern("open files +100 +200");
        eventually(() -> assertThat(box.logs("plain")).hasLineCount(2));
        List<Long> limits = box.logs("plain").lines().map(Long::valueOf).toList();
        assertThat(limits.getFirst()).isEqualTo(Math.min(65_536, limits.getLast()));
    }

    @Test
    void aUserSwitchSetsIdsGroupsAndVariablesForServicesAndProbesAlike() {
        box.inMountNamespace("cp /etc/group group; echo crew:x:4242:daemon >>group; mount --bind group /etc/group");
        box.up("""
                named: {command: 'id; echo $$HOME $$USER $$LOGNAME >/dev/stdout', user: daemon}
                grouped: {command: [id], user: "daemon:crew"}
                numeric: {command: 'id -u; id -G', user: "54321"}
                probed: {command: sleep 600, user: daemon, healthcheck: {test: 'test $$(id -u) = 1'}}
                """);

        assertThat(box.logs("named"))
                .isEqualTo("uid=1(daemon) gid=1(daemon) groups=1(daemon),4242(crew)\n/usr/sbin daemon daemon\n");
        assertThat(box.logs("grouped")).isEqualTo("uid=1(daemon) gid=4242(crew) groups=4242(crew)\n");
        assertThat(box.logs("numeric")).isEqualTo("54321\n54321\n");
    }

    @Test
    void aPlainUserCannotAskForAnother() throws IOException {
        try (TestBox plain = new TestBox(TestUser.PLAIN_USER)) {
            plain.manifest("web: {command: touch ran, user: root}");

            assertThat(plain.startReeve("up").exits(2).err()).contains("Only an agent that runs as root");
        }
    }

    @Test
    void withATerminalPythonDoesNotHoldBackItsOutput() {
        box.up("web: {command: [python3, -c, 'import time; print(1, 2, sep=chr(10)); time.sleep(600)'], tty: true}");

        eventually(() -> assertThat(box.logs("web")).isEqualTo("1\n2\n"));
    }

    @Test
    void addingAndRemovingAHundredServicesLeavesNoDescriptorOrCgroup() {
        box.up("web: {command: sleep 600, healthcheck: {test: 'true'}}");
        box.reeve("down");
        Path descriptors = Path.of("/proc/" + box.agent().pid() + "/fd");
        Path cgroups =
                Path.of(box.reeve("status --json").json().at("/agent/cgroups").asString());
        int baseline = TestFiles.list(descriptors).size();

        box.up(IntStream.range(0, 100)
                .mapToObj(i -> "s" + i + ": {command: 'echo a; exec sleep 600', healthcheck: {test: 'true'}}")
                .collect(joining("\n")));
        assertThat(box.reeve("logs").out()).hasLineCount(100);
        assertThat(TestFiles.read(cgroups.resolve("run.shop.s7.1/cgroup.procs")))
                .isEqualTo(box.process("s7").pid() + "\n");
        box.reeve("down");

        eventually(() -> assertThat(TestFiles.list(descriptors)).hasSizeLessThanOrEqualTo(baseline));
        assertThat(cgroups).doesNotExist();
    }

    @Test
    void whereThereIsOnlyCgroupV1ItFindsWhatAKilledShimLeft() {
        assumeTrue(
                Files.exists(Path.of("/sys/fs/cgroup/freezer/cgroup.procs")),
                "this kernel has no cgroup v1 hierarchy mounted");
        box.inMountNamespace("umount /sys/fs/cgroup/unified || true");
        box.up("web: {command: \"env -i setsid sh -c 'sleep 600 & echo $$! >escaped'; exec sleep 600\", restart: no}");
        ProcessId escaped = box.processIn("escaped");
        assertThat(TestFiles.read(Path.of("/proc/" + escaped.pid() + "/cgroup")))
                .containsPattern(":freezer:.*/run.shop.web.1");

        TestBox.kill(box.shim("web"));

        eventually(() -> assertThat(box.state("web")).isEqualTo("failed"));
        assertThat(escaped.isAlive()).isFalse();
    }

    @Test
    void aFullDiskStallsNoServiceKeepsDesiredStateAndCountsLostBytes() {
        box.inMountNamespace("mkdir \"$REEVE_HOME\"; mount -t tmpfs -o size=8m none \"$REEVE_HOME\"");
        box.write(
                "loud",
                "echo before; until [ -e full ]; do sleep 0.05; done; head -c 3000000 /dev/zero; touch printed; until [ -e freed ]; do sleep 0.05; done; echo after; exec sleep 600");
        String services = "loud: {command: sh loud}\nweb: {command: sleep 600, backoff: {initial: 0s}}";
        box.up(services);
        ProcessId loud = box.process("loud");
        ProcessId web = box.process("web");

        box.shell("cat /dev/zero >\"$REEVE_HOME/filler\"; touch full");
        eventually(() -> assertThat(box.directory.resolve("printed")).exists());
        eventually(() ->
                assertThat(box.service("loud").get("lost_log_bytes").asLong()).isBetween(2_990_000L, 3_000_000L));
        box.manifest("other: {command: touch ran}");
        assertThat(box.startReeve("up").exits(1).err()).contains("Nothing was changed", "disk is full");
        box.reeve("kill web");
        eventually(
                () -> assertThat(box.service("web").get("pid").asInt(web.pid())).isNotEqualTo(web.pid()));
        assertThat(box.reeve("status").err()).contains("disk is full");

        box.shell("rm \"$REEVE_HOME/filler\"; touch freed");
        eventually(() -> assertThat(box.logs("loud")).startsWith("before\n").endsWith("after\n"));
        assertThat(box.reeve("logs loud").err())
                .contains(box.service("loud").get("lost_log_bytes") + " bytes of output were lost");
        eventually(() -> assertThat(box.reeve("status").err()).isEmpty());
        TestBox.kill(box.agent());
        assertThat(box.up(services).out()).contains("nothing changed");
        assertThat(box.process("loud")).isEqualTo(loud);
        assertThat(box.service("web").get("restarts").asInt()).isOne();
    }

    @Test
    void eachByteOfAFloodThatFillsTheDiskIsKeptInItsPlaceOrCountedAsLost() {
        box.inMountNamespace("mkdir \"$REEVE_HOME\"; mount -t tmpfs -o size=8m none \"$REEVE_HOME\"");
        box.shell("seq 3000000 >lines");
        byte[] lines = TestFiles.bytes(box.directory.resolve("lines"));
        box.up("loud: {command: 'until [ -e go ]; do sleep 0.05; done; cat lines; touch printed; exec sleep 600'}");

        box.write("go", "");

        eventually(() -> assertThat(box.directory.resolve("printed")).exists());
        eventually(() -> {
            byte[] kept = box.shell("cat \"$REEVE_HOME\"/log/shop/loud.1/*.log").bytes();
            assertThat(kept.length + box.service("loud").get("lost_log_bytes").asInt())
                    .isEqualTo(lines.length);
            assertThat(Arrays.mismatch(kept, lines)).isGreaterThan(4 << 20);
        });
    }

    @Test
    void onAFullDiskAnUpdateWaitsAndAnotherAgentStarts() {
        box.inMountNamespace("mkdir \"$REEVE_HOME\"; mount -t tmpfs -o size=8m none \"$REEVE_HOME\"");
        String web = """
                web:
                  command: 'echo %1$s >>runs; exec sleep 600'
                  scale: 2
                  healthcheck: {test: test -e %1$s, start_interval: 50ms}
                  deploy: {update_config: {monitor: 100ms}}
                """;
        box.write("old", "");
        box.up(web.formatted("old"));
        box.manifest(web.formatted("new"));
        box.reeve("up --no-wait");
        eventually(() -> assertThat(box.read("runs")).endsWith("new\n"));

        box.shell("cat /dev/zero >\"$REEVE_HOME/filler\"; touch new");
        eventually(() -> assertThat(box.services())
                .map(replica -> replica.get("state").asString())
                .containsExactly("running", "stopping"));
        TestBox.kill(box.agent());
        // Also fill the space that the last agent freed.
        box.shell("rm \"$REEVE_HOME/run/agent.pid\"; cat /dev/zero >>\"$REEVE_HOME/filler\"; true");
        box.reeve("agent start");
        assertThat(box.read("runs")).isEqualTo("old\nold\nnew\n");

        box.shell("rm \"$REEVE_HOME/filler\"");
        eventually(() -> assertThat(box.events()).contains("web update complete"));
        assertThat(box.read("runs")).isEqualTo("old\nold\nnew\nnew\n");
        TestBox.kill(box.agent());
        assertThat(box.reeve("status").err()).contains("The agent had died");
    }

    @Test
    void deletingLogsFollowsNoLinkAndCrossesNoMount() {
        box.inMountNamespace("true");
        box.up("a: {command: echo a}\nb: {command: echo b}");
        box.write("precious/data", "kept");
        box.shell(
                "cd \"$REEVE_HOME/log/shop\"; ln -s ~/precious a.1/link; ln -s ~/precious a.2; mkdir b.1/mount; mount --bind ~/precious b.1/mount");

        assertThat(box.startReeve("down --volumes").exits(1).err()).contains("b.1/mount");

        assertThat(box.read("precious/data")).isEqualTo("kept");
        assertThat(box.home().resolve("log/shop/a.1")).doesNotExist();
    }

    @Test
    void theSocketTurnsAwayOtherUsersEvenWhenItsModesWouldNot() {
        box.reeve("agent start");
        String socket = box.home().resolve("run/agent.sock").toString();
        List<String> curl = List.of("curl", "-sS", "--unix-socket", socket, "http://reeve/v1/health");
        assertThat(box.shell("stat -c %a \"$REEVE_HOME\"/{run,state,log,run/agent.sock}")
                        .out())
                .isEqualTo("700\n700\n700\n600\n");
        box.shell("chmod a+rwx \"$REEVE_HOME\"{,/run,/run/agent.sock}");

        assertThat(box.startAsTester(curl).exits(0).out()).contains("\"status\":\"ok\"");
        assertThat(box.startAsTester(Stream.concat(TestUser.PLAIN_USER.prefix().stream(), curl.stream())
                                .toList())
                        .exits(0)
                        .out())
                .contains("forbidden")
                .doesNotContain("pid");
        assertThat(box.startAsTester(Stream.concat(
                                        TestUser.PLAIN_USER.prefix().stream(), Stream.of(box.launcher.toString(), "ls"))
                                .toList())
                        .exits(1)
                        .err())
                .contains("belongs to user 0");
    }
}
