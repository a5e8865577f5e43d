package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

/** Checks a container's isolation and limits, which must work on both cgroup v1 and v2. */
final class ContainerScenario {
    private ContainerScenario() {}

    static void run(TestBox box) {
        box.manifest("""
                web:
                  image: box
                  command: httpd -f -h /etc
                  mem_limit: 48m
                  ports: ["8080:80"]
                  stop_signal: SIGKILL
                  healthcheck: {tcp: 80}
                hog: {image: box, command: tail /dev/zero, mem_limit: 32m, restart: no, network_mode: none}
                """);
        box.startReeve("up").exitCode();

        eventually(() -> assertThat(box.services())
                .map(service -> service.get("reason").asString("none") + " "
                        + service.get("state").asString())
                .containsExactly("ran out of memory, and was killed by the kernel failed", "none running"));
        assertThat(box.shell("busybox wget -qO- 127.0.0.1:8080/hostname").out()).isEqualTo("web-1\n");
        assertThat(box.execIn("web", """
                        cat /sys/fs/cgroup/memory.max 2>/dev/null || cat /sys/fs/cgroup/memory/memory.limit_in_bytes
                        grep -E '^(CapEff|Seccomp):' /proc/self/status
                        for place in / /dev/ /dev/shm/; do mknod ${place}own c 1 5; head -c1 ${place}own 2>&1 || true; done
                        unshare -U true 2>&1 || true
                        chmod 600 /dev/null 2>&1 || true
                        wget -qO- web/hostname""")).isEqualTo("""
                        50331648
                        CapEff:\t00000000a80425fb
                        Seccomp:\t2
                        head: /own: Permission denied
                        head: /dev/own: Permission denied
                        head: /dev/shm/own: Permission denied
                        unshare: unshare(0x10000000): Operation not permitted
                        chmod: /dev/null: Read-only file system
                        web-1
                        """);
    }
}
