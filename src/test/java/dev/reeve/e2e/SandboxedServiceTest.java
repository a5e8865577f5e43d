package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.reeve.base.linux.ProcessId;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Path;
import java.util.List;

/** Tests the manifest's {@code sandbox} key. */
class SandboxedServiceTest extends EndToEnd {
    @AsBothUsers
    void aServiceAccessesOnlyItsOwnFilesAndKeepsItsDataUntilItIsDeleted() {
        SandboxScenario.run(box);
        Path data = box.home().resolve("state/data/shop");

        ProcessId web = box.process("web");
        TestBox.kill(box.agent());
        assertThat(box.execIn("web", "cat /tmp/fence-scratch")).isEqualTo("scratch\n");
        assertThat(box.process("web")).isEqualTo(web);

        box.execIn(
                "web",
                "ln -s \"$PWD/uploads\" \"$REEVE_DATA_DIR/out\"; mkdir -p \"$REEVE_DATA_DIR/a/b\"; chmod 0 \"$REEVE_DATA_DIR/a\"");
        box.reeve("down");
        assertThat(data.resolve("web.1/file")).exists();
        box.reeve("down --volumes");
        assertThat(data).doesNotExist();
        assertThat(box.read("uploads/file")).isEqualTo("sent\n");
    }

    @AsBothUsers
    void signalsExitCodesAndTheGracePeriodAreAsOutside() {
        box.write("orphan", "trap 'sleep 0.3; echo asked; exit' TERM; echo ready; while :; do sleep 0.05; done");
        box.up("""
                web: {command: '(setsid sh orphan &); exec sleep 600', sandbox: true}
                deaf: {command: '(trap "" TERM; setsid sleep 600 &); exec sleep 600', sandbox: true, stop_grace_period: 200ms}
                lost: {command: '(env -i setsid sleep 601 &); exec sleep 600', sandbox: true, stop_grace_period: 200ms, restart: no}
                job: {command: 'tty; exit 0', sandbox: true, tty: true}
                """);
        eventually(() -> assertThat(box.logs("web")).contains("ready"));
        assertThat(box.service("job").get("reason").isNull()).isTrue();
        assertThat(box.logs("job")).isEqualTo("/dev/console\n");

        TestBox.kill(box.shim("lost"));
        eventually(() -> assertThat(box.state("lost")).isEqualTo("failed"));
        box.reeve("stop");
        assertThat(box.logs("web")).contains("asked");
        assertThat(box.service("web").get("exit_code").asInt()).isEqualTo(143);
        assertThat(box.service("deaf").get("reason").asString()).contains("stop_grace_period");
    }

    @AsBothUsers
    void eachOptionWorksAloneAndProbesReachIntoAPrivateNetwork() throws IOException {
        try (ServerSocket outside = new ServerSocket(0, 1, InetAddress.ofLiteral("127.0.0.1"))) {
            box.shell("mkdir real; ln -s real link");
            String server = "command: python3 -m http.server --bind 127.0.0.1 " + outside.getLocalPort();
            box.up("""
                    web: {%1$s, sandbox: {private_network: true}, healthcheck: {http: %2$d}}
                    lone: {%1$s, sandbox: {all: false, private_network: true}, healthcheck: {tcp: %2$d}}
                    linked: {command: sleep 600, working_dir: link, sandbox: {writable: [link, /run]}, secrets: [key]}
                    scribe: {command: sleep 600, sandbox: {read_only: false, no_new_privileges: false}, healthcheck: {test: 'test $$$$ -lt 99'}}
                    """.formatted(server, outside.getLocalPort()), "secrets: {key: {environment: HOME}}");
            box.execIn("linked", "touch here /run/own; test -e /run/secrets/key");
            assertThat(box.directory.resolve("real/here")).exists();
            assertThat(box.execIn("lone", "ip -br link | cut -d' ' -f1; touch lone"))
                    .isEqualTo("lo\n");
            assertThat(box.execIn("scribe", "touch scribe; grep NoNew /proc/self/status; cat /proc/2/comm"))
                    .isEqualTo("NoNewPrivs:\t0\nsleep\n");

            box.manifest(
                    "mute: {command: sleep 600, sandbox: {private_network: true}, start_timeout: 1s, healthcheck: {tcp: "
                            + outside.getLocalPort() + "}}");
            assertThat(box.startReeve("up").exits(1).err()).contains("connection refused");
        }
    }

    @AsBothUsers
    void aServiceNeverRunsWithoutASandboxThatTheMachineRefuses() {
        assumeTrue(TestUser.testsRunAsRoot(), "needs root, to hide /proc's files in a namespace");
        if (box.user() == TestUser.ROOT) {
            box.prefix.addAll(List.of("setpriv", "--bounding-set=-sys_admin"));
        } else {
            box.inMountNamespace("mount --bind /dev/null /proc/uptime"); // as a container does
        }
        box.manifest("web: {command: touch ran, sandbox: true}");

        assertThat(box.startReeve("check --host").exits(1).out())
                .contains("(namespaces)", "turn that part of sandbox off");
        assertThat(box.startReeve("up").exits(1).err())
                .contains("web could not start: cannot set up the", "of its sandbox");
        assertThat(box.state("web")).isEqualTo("failed");
        assertThat(box.reeve("doctor --quick").out())
                .containsPattern("sandbox.private_pid +missing .*\n +Fix: An agent in a container");
    }
}
