package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.linux.ProcessId;
import java.nio.file.Path;
import java.util.List;
import tools.jackson.databind.JsonNode;

class ExecTest extends EndToEnd {
    private static final String AT_A_TERMINAL = """
            import fcntl, os, select, struct, subprocess, sys, termios
            master, slave = os.openpty()
            def size(rows, columns): fcntl.ioctl(master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))
            def start(*words):
                return subprocess.Popen([sys.argv[1], *words], stdin=slave, stdout=slave, stderr=slave, start_new_session=True,
                                        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
            def expect(text):
                seen = b""
                while text not in seen:
                    assert select.select([master], [], [], 60)[0], (text, seen)
                    seen += os.read(master, 4096)
                return seen
            size(30, 100)
            before = termios.tcgetattr(slave)
            shell = start("exec", "-t", "web", "sh", "-c",
                          "trap 'stty size' WINCH; trap 'exit 9' INT; tty; stty size; read word; echo got $word; while :; do sleep 0.05; done")
            assert b"/dev/pts/" in expect(b"30 100\\r\\n")
            os.write(master, b"hello\\r")
            expect(b"got hello")
            size(40, 120)
            expect(b"40 120")
            os.write(master, b"\\x03")
            assert shell.wait() == 9
            assert termios.tcgetattr(slave) == before

            killed = start("exec", "-t", "web", "sh", "-c", "echo ready; sleep 600")
            expect(b"ready")
            killed.terminate()
            assert killed.wait() == 143
            assert termios.tcgetattr(slave) == before

            asking = start("secret", "set", "typed")
            expect(b"Value of typed: ")
            os.write(master, b"hunter2\\r")
            assert b"hunter2" not in expect(b"version 1")
            assert asking.wait() == 0
            """;

    private List<String> outcomes() {
        return box.audit().stream().map(line -> line.get("outcome").asString()).toList();
    }

    @AsBothUsers
    void streamsAndExitCodesPassThroughPipesAndTerminals() {
        box.up("web: {command: sleep 600, environment: {A: b}, scale: 2, sandbox: true}\njob: {command: 'true'}");

        TestProcess job = box.start(
                        box.launcher.toString(),
                        "exec",
                        "--replica",
                        "2",
                        "-e",
                        "C=d e",
                        "-w",
                        "/usr",
                        "web",
                        "--",
                        "sh",
                        "-c",
                        "echo $A $C $REEVE_REPLICA $PWD \"$1\"; echo oops >&2; exit 7",
                        "--",
                        "-t")
                .exits(7);
        assertThat(job.out()).isEqualTo("b d e 2 /usr -t\n");
        assertThat(job.err()).isEqualTo("oops\n");
        JsonNode last = box.audit().getLast();
        assertThat(outcomes()).containsExactly("granted", "started", "done");
        assertThat(last.toString())
                .contains(
                        "\"action\":\"exec\",\"project\":\"shop\",\"service\":\"web\",\"replica\":2,\"command\":[\"sh\"",
                        "\"exit_code\":7");
        assertThat(last.get("user").asString())
                .isEqualTo(box.shell("id -un").out().strip());

        box.shell(
                "head -c 10000000 /dev/urandom >in; \"$0\" exec web cat <in | cmp - in; yes | \"$0\" exec web true; printf abc | \"$0\" exec -t web cat");
        assertThat(box.startReeve("exec web absent").exits(127).err())
                .contains("'absent' is not in the service's PATH");
        assertThat(box.startReeve("exec job true").exits(1).err())
                .contains("job is completed", "only for a running service");
        assertThat(outcomes().getLast()).isEqualTo("refused");
        assertThat(box.startReeve("exec wbe true").exits(2).err()).contains("Did you mean 'web'?");
        box.start("python3", "-c", AT_A_TERMINAL, box.launcher.toString()).exits(0);
    }

    @AsBothUsers
    void aSessionEndsWithItsCallerItsServiceItsAgentOrItsTime() {
        box.writeSettings("exec: {max_sessions: 1}");
        box.up("web: {command: sleep 600}");
        String sleeper = "setsid sleep 600 & echo $! >$0; wait";

        TestProcess interrupted = box.start(
                "env", "--default-signal=INT", box.launcher.toString(), "exec", "web", "sh", "-c", sleeper, "a");
        ProcessId first = box.processIn("a");
        assertThat(box.startReeve("exec web true").exits(1).err()).contains("limit of 1 sessions");
        TestBox.signal(interrupted.id(), "INT");
        interrupted.exits(130);
        assertThat(first.isAlive()).isFalse();

        TestProcess killed =
                box.start(box.launcher.toString(), "exec", "web", "sh", "-c", "trap '' HUP; " + sleeper, "b");
        ProcessId second = box.processIn("b");
        killed.kill();
        eventually(() -> assertThat(outcomes().getLast()).isEqualTo("failed"));
        assertThat(second.isAlive()).isFalse();

        TestProcess overtaken = box.start(box.launcher.toString(), "exec", "web", "sh", "-c", sleeper, "c");
        ProcessId third = box.processIn("c");
        box.reeve("restart");
        assertThat(overtaken.exitCode()).isGreaterThan(128);
        assertThat(overtaken.err()).contains("was ended with its service");
        assertThat(third.isAlive()).isFalse();

        ProcessId web = box.process("web");
        TestProcess orphaned = box.start(box.launcher.toString(), "exec", "web", "sh", "-c", sleeper, "d");
        ProcessId fourth = box.processIn("d");
        box.writeSettings("exec: {max_duration: 300ms}");
        TestBox.kill(box.agent());
        orphaned.exits(1);
        eventually(() -> assertThat(fourth.isAlive()).isFalse());
        assertThat(box.startReeve("exec web sleep 600").exits(124).err()).contains("exec.max_duration");
        assertThat(outcomes()).endsWith("interrupted", "granted", "started", "done");
        assertThat(box.process("web")).isEqualTo(web);

        box.shell("rm \"$REEVE_HOME/log/audit.log\"; mkdir \"$REEVE_HOME/log/audit.log\"");
        assertThat(box.startReeve("exec web touch unaudited").exits(1).err())
                .contains("the audit log cannot be written");
        assertThat(box.directory.resolve("unaudited")).doesNotExist();
    }

    @AsBothUsers
    void runBringsUpDependenciesAndLeavesNothingOfItsCopyEvenWhenTheAgentDies() {
        box.write("key", "hunter2");
        box.manifest("""
                db: {command: sleep 600}
                web: {command: 'cat "$$REEVE_SECRETS_DIR/key" -; exit 3', depends_on: [db], secrets: [key], sandbox: {all: false}}
                """, "secrets: {key: {file: key}}");

        assertThat(box.shell("echo ' typed' | \"$0\" run web || echo $?").out()).isEqualTo("hunter2 typed\n3\n");
        assertThat(box.services())
                .map(service -> service.get("name").asString())
                .containsExactly("db");

        box.shell("\"$0\" run --share-data web sh -c 'touch $REEVE_DATA_DIR/kept' hunter2");
        assertThat(box.audit().toString()).contains("[secret]").doesNotContain("hunter2");
        assertThat(box.shell("\"$0\" run web sh -c 'ls $REEVE_DATA_DIR'").out()).isEmpty();
        assertThat(box.home().resolve("state/data/shop/web.1/kept")).exists();
        for (String ending : List.of("down", "agent stop")) {
            TestProcess ended =
                    box.start(box.launcher.toString(), "run", "web", "sh", "-c", "echo ready; exec sleep 600");
            eventually(() -> assertThat(ended.out()).contains("ready"));
            box.reeve(ending);
            assertThat(box.home().resolve("state/one-offs")).isEmptyDirectory();
            assertThat(box.audit().getLast().get("detail").asString()).startsWith("was ended, because");
        }

        TestProcess copy = box.start(
                box.launcher.toString(),
                "run",
                "web",
                "sh",
                "-c",
                "printf %s \"$REEVE_SECRETS_DIR\" >where; echo $$ >pid; exec sleep 600");
        ProcessId process = box.processIn("pid");
        Path secrets = Path.of(box.read("where"));
        assertThat(secrets.resolve("key")).exists();
        TestBox.kill(box.agent());
        copy.exits(1);
        box.reeve("agent start");
        eventually(() -> assertThat(box.home().resolve("state/one-offs")).isEmptyDirectory());
        assertThat(process.isAlive()).isFalse();
        assertThat(secrets.getParent()).doesNotExist();
    }
}
