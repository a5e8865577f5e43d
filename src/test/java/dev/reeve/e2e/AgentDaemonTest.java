package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.linux.ProcessEntry;
import dev.reeve.base.linux.ProcessId;
import dev.reeve.testing.TestFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class AgentDaemonTest extends EndToEnd {
    @Override
    protected TestUser user() {
        return TestUser.PLAIN_USER;
    }

    private String pidFile() {
        return TestFiles.read(box.home().resolve("run/agent.pid")).strip();
    }

    @Test
    void itDetachesFullyAndStartAndStopCanBeRepeated() throws IOException {
        box.startReeve("agent status").exits(1);
        // As over ssh, this returns only if the agent has closed both the pipe and the extra descriptor for it.
        assertThat(box.shell("\"$0\" agent start 2>&1 7>&1 | cat").out())
                .isEqualTo("Agent: started (PID " + pidFile() + ")\n");
        ProcessId agent = box.agent();
        Path proc = Path.of("/proc/" + agent.pid());

        assertThat(Files.readSymbolicLink(proc.resolve("cwd"))).hasToString("/");
        assertThat(Files.readSymbolicLink(proc.resolve("fd/0"))).hasToString("/dev/null");
        assertThat(Files.readSymbolicLink(proc.resolve("fd/2")))
                .isEqualTo(box.home().resolve("log/agent.log"));
        Map<Long, Integer> sessions = ProcessEntry.all().stream()
                .collect(Collectors.toMap(entry -> (long) entry.id().pid(), ProcessEntry::session));
        assertThat(sessions.get((long) agent.pid()))
                .isNotIn(agent.pid(), sessions.get(ProcessHandle.current().pid()));
        assertThat(box.reeve("agent start").out()).contains("already running (PID " + agent.pid() + ")");

        box.reeve("agent stop");
        assertThat(agent.isAlive()).isFalse();
        assertThat(box.home().resolve("run")).isEmptyDirectory();
        assertThat(box.reeve("agent stop").out()).contains("not running");
    }

    @Test
    void fiveFirstCommandsAtOnceOverAStaleSocketShareOneAgent() {
        box.reeve("agent start");
        TestBox.kill(box.agent());
        box.manifest("web: {command: 'echo $$$$ >>launches; exec sleep 600'}");

        Stream.generate(() -> box.startReeve("up")).limit(5).toList().forEach(up -> up.exits(0));

        assertThat(box.read("launches")).hasLineCount(1);
        assertThat(box.events())
                .filteredOn(event -> event.startsWith("agent started"))
                .hasSize(2);
    }

    @Test
    void aHungAgentIsReportedAndReplacedWithoutTouchingServices() {
        box.up("web: {command: sleep 600}");
        ProcessId web = box.process("web");
        ProcessId frozen = box.agent();
        TestBox.signal(frozen, "STOP");

        TestProcess status = box.startReeve("status");
        assertThat(box.startReeve("agent status").exits(2).out()).contains("not healthy");
        assertThat(status.exits(1).err()).contains("does not answer");
        assertThat(box.reeve("agent start").err()).contains("Replaced the agent (PID " + frozen.pid() + ")");

        assertThat(frozen.isAlive()).isFalse();
        assertThat(box.process("web")).isEqualTo(web);
    }

    @Test
    void whenItCannotStartTheCallerSeesWhyAndANewerStoreIsLeftUntouched() {
        box.reeve("agent start");
        box.reeve("agent stop");
        Path store = box.home().resolve("state/agent.db");
        box.shell("printf '\\0\\0\\0\\143' | dd of=" + store + " bs=1 seek=60 conv=notrunc"); // SQLite's user_version
        byte[] before = TestFiles.bytes(store);

        assertThat(box.startReeve("agent start").exits(1).err())
                .contains("did not start", "format 99, from a newer Reeve")
                .doesNotContain("\tat ");

        assertThat(store).hasBinaryContent(before);
        assertThat(pidFile()).isEmpty();
        box.shell("echo 'not a database, and long enough to be read as one' >" + store);
        assertThat(box.startReeve("agent start").exits(1).err()).contains("file is not a database");
        box.shell("rm -r \"$REEVE_HOME/state\"");
    }

    @Test
    void inTheForegroundTheLauncherBecomesJavaAndSigtermEndsItCleanly() throws IOException {
        TestProcess agent = box.startReeve("agent run");
        eventually(() -> assertThat(agent.err()).contains("listens on"));

        assertThat(pidFile()).isEqualTo(Integer.toString(agent.id().pid()));
        assertThat(Files.readSymbolicLink(Path.of("/proc/" + pidFile() + "/exe")))
                .hasFileName("java");
        assertThat(box.startReeve("agent run").exits(1).err()).contains("already running (PID " + pidFile() + ")");
        TestBox.signal(agent.id(), "TERM");

        agent.exits(0);
        assertThat(pidFile()).isEmpty();
    }

    @Test
    void aHomePathMayBeLongAndUnusualAndTwoHomesAreIndependent() throws IOException {
        box.home("a home with ? and % and é " + "x".repeat(150));
        box.environment.put("LANG", "C");
        box.up("web: {command: 'echo é; exec sleep 600'}");
        ProcessId web = box.process("web");

        try (TestBox other = new TestBox(user())) {
            other.up("web: {command: sleep 600}");
            other.reeve("down");
        }
        box.reeve("agent stop");
        box.reeve("agent start");

        assertThat(box.process("web")).isEqualTo(web);
        assertThat(box.logs("web")).isEqualTo("é\n");
    }

    @Test
    void withoutAHomeAUserGetsXdgDirectoriesAndALogoutChangesNothing() {
        box.environment.remove("REEVE_HOME");
        box.environment.put("XDG_RUNTIME_DIR", box.directory.resolve("runtime").toString());
        box.shell("mkdir runtime");
        box.up("web: {command: 'echo hello; exec sleep 600'}");
        ProcessId agent = box.agent();
        assertThat(box.read("runtime/reeve/agent.pid")).isEqualTo(agent.pid() + "\n");
        assertThat(box.read(".local/state/reeve/log/shop/web.1/current.log")).isEqualTo("hello\n");

        box.shell("rm -r runtime");
        box.environment.remove("XDG_RUNTIME_DIR");

        assertThat(box.reeve("up").out()).contains("nothing changed");
        assertThat(box.agent()).isEqualTo(agent);
    }

    @Test
    void backoffAndTimeoutsIgnoreTheWallClock() {
        box.write("clock", "+0");
        String faketime =
                box.shell("echo /usr/lib/*/faketime/libfaketimeMT.so.1").out().strip();
        // Static programs ignore the preload, so it reaches the JVM alone.
        TestProcess agent = box.start(
                "env",
                "LD_PRELOAD=" + faketime,
                "FAKETIME_TIMESTAMP_FILE=" + box.directory.resolve("clock"),
                "FAKETIME_NO_CACHE=1",
                "FAKETIME_DONT_FAKE_MONOTONIC=1",
                "FAKETIME_FORCE_MONOTONIC_FIX=0",
                box.launcher.toString(),
                "agent",
                "run");
        eventually(() -> assertThat(agent.err()).contains("listens on"));
        box.manifest("""
                patient: {command: exit 1, backoff: {initial: 1h}}
                slow: {command: sleep 600, healthcheck: {test: "false"}, start_timeout: 1h}
                eager: {command: exit 1, backoff: {initial: 300ms, max: 300ms}}
                """);
        box.startReeve("up").exits(1);

        for (String jump : List.of("+2d", "-2d")) {
            box.shell("echo " + jump + " >next && mv next clock");
            int restarts = box.service("eager").get("restarts").asInt();
            eventually(() ->
                    assertThat(box.service("eager").get("restarts").asInt()).isGreaterThan(restarts + 1));
        }

        assertThat(box.service("patient").get("restarts").asInt()).isZero();
        assertThat(box.state("slow")).isEqualTo("starting");
        // The library removes these only in a process that never ran exec.
        box.start(
                        "rm",
                        "-f",
                        "/dev/shm/faketime_shm_" + agent.id().pid(),
                        "/dev/shm/sem.faketime_sem_" + agent.id().pid())
                .exits(0);
        assertThat(box.reeve("events --json").jsonLines())
                .map(event -> event.get("time").asString().substring(0, 10))
                .contains(LocalDate.now(ZoneOffset.UTC).plusDays(2).toString());
    }
}
