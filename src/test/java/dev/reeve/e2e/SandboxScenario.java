package dev.reeve.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.testing.TestFiles;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Checks what the {@code sandbox} key keeps from a service, on any kernel and as any user. */
final class SandboxScenario {
    private SandboxScenario() {}

    static void run(TestBox box) {
        box.shell("mkdir uploads; echo visible >page; printf hunter2 >password");
        box.up("""
                web:
                  command: sleep 600
                  sandbox: {writable: [uploads]}
                  secrets: [password]
                  pids_limit: 50
                other: {command: sleep 600, sandbox: true}
                """, "secrets: {password: {file: password}}");
        int pid = box.process("web").pid();

        for (String kind : List.of("pid", "mnt", "ipc", "uts")) {
            assertThat(namespace(pid, kind)).isNotEqualTo(namespace(box.agent().pid(), kind));
        }
        assertThat(namespace(pid, "net")).isEqualTo(namespace(box.agent().pid(), "net"));
        String status = TestFiles.read(Path.of("/proc/" + pid + "/status"));
        assertThat(status).containsPattern("CapEff:\\s0{16}\nCapBnd:\\s0{16}").containsPattern("NoNewPrivs:\\s1");
        assertThat(TestFiles.list(Path.of("/proc/" + pid + "/fd"))).hasSize(3);

        String seen = box.execIn("web", """
                for file in ./new /etc/new /var/new /dev/new /run/new /run/secrets/new /proc/sys/kernel/hostname; do
                  if (: >>"$file") 2>/dev/null; then echo "wrote $file"; fi
                done
                if touch /dev/null 2>/dev/null; then echo "changed a device"; fi
                if ls /proc/1/root/ >/dev/null 2>&1; then echo "reached the host through init"; fi
                find /dev -type b
                find "$REEVE_DATA_DIR/../../../.." -type s -o -type f -o -name 'other*'
                echo data >"$REEVE_DATA_DIR/file"; echo scratch >/tmp/fence-scratch; echo sent >uploads/file
                cat page "$REEVE_SECRETS_DIR/password" /run/secrets/password; echo
                grep -l sleep /proc/[0-9]*/comm
                grep -E 'CapBnd|NoNewPrivs' /proc/self/status | tr -d '\\t'
                readlink /proc/self/ns/pid
                cat /proc/self/cgroup
                """);
        assertThat(seen)
                .isEqualTo("visible\nhunter2hunter2\n/proc/2/comm\nCapBnd:0000000000000000\nNoNewPrivs:1\n"
                        + namespace(pid, "pid") + "\n" + TestFiles.read(Path.of("/proc/" + pid + "/cgroup")));
        assertThat(box.read("uploads/file")).isEqualTo("sent\n");
        assertThat(Path.of("/tmp/fence-scratch")).doesNotExist();
        assertThat(box.home().resolve("state/data/shop/web.1/file")).hasContent("data");
        assertThat(box.reeve("run web cat /run/secrets/password").out()).isEqualTo("hunter2");
    }

    private static String namespace(int pid, String kind) {
        try {
            return Files.readSymbolicLink(Path.of("/proc/" + pid + "/ns/" + kind))
                    .toString();
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }
}
