package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Checks that a service sees the same /dev, streams and system files as under Docker. */
@ParameterizedClass
@MethodSource("runtimes")
class ContainerSystemFilesTest extends EndToEnd {
    private static final String VIEW = """
            echo $(ls /dev | grep -v '^core$\\|^net$')
            echo $(for link in fd stdin stdout stderr ptmx; do readlink /dev/$link; done)
            echo $(stat -c %a /dev/null /dev/shm /dev/mqueue /.dockerenv) $(stat -fc %b /dev/shm) $(readlink /etc/mtab)
            echo $(readlink /proc/1/fd/0) $(umask) $HOME ${TERM:-none} $(ls /sys/firmware; cat /proc/keys)
            echo $(awk '$2 ~ "^/(proc/)?sys$" {print $2, substr($4, 1, 2)}' /proc/mounts | sort -u)
            su app -c 'echo out >/dev/stdout; echo err >/dev/stderr' 2>&1
            """;
    private static final String DOCKERS_VIEW = """
            fd full mqueue null ptmx pts random shm stderr stdin stdout tty urandom zero
            /proc/self/fd /proc/self/fd/0 /proc/self/fd/1 /proc/self/fd/2 pts/ptmx
            666 1777 1777 755 16384 /proc/mounts
            /dev/null 0022 /root none
            /proc/sys ro /sys ro
            out
            err
            """;

    /** Like s6-overlay's /init, this script must be PID 1, and exits with its own code when it is stopped. */
    private static final String INIT = """
            #!/bin/sh -e
            test $$ = 1
            mkdir -p /dev/net
            mknod /dev/net/tun c 10 200
            tunctl -t vpn0
            su app -c 'echo dropped >/dev/stdout'
            trap 'exit 42' TERM
            touch /tmp/up
            while :; do sleep 0.1; done
            """;

    /** After this script, the kernel lets no process join the service's top cgroup. */
    private static final String AS_SYSTEMD = "cd /sys/fs/cgroup; mkdir init.scope; echo 1 >init.scope/cgroup.procs;"
            + " echo +memory >cgroup.subtree_control; echo moved; exec sleep 600";

    @Parameter(0)
    String runtime;

    @Parameter(1)
    TestUser who;

    static List<Arguments> runtimes() {
        return List.of(Arguments.of("container", TestUser.ROOT), Arguments.of("container", TestUser.PLAIN_USER));
    }

    @Override
    protected TestUser user() {
        return who;
    }

    @Test
    void devStreamsAndSystemFilesAreAsInDocker() {
        boolean microvm = runtime.equals("microvm");
        if (microvm) {
            TestKernel.isolateWithKernel(box);
        } else {
            TestImages.isolateWithImage(box);
        }
        box.write("init", INIT);
        box.startAsTester(List.of("chmod", "755", "init")).exits(0);
        String others = microvm ? """
                  nested: {<<: *box, privileged: true, init: false, command: [sh, -ec, '%s']}
                """.formatted(AS_SYSTEMD) : """
                  host: {<<: *box, network_mode: host}
                  none: {<<: *box, network_mode: none}
                  shared: {<<: *box, network_mode: "service:vpn"}
                  typing: {<<: *box, network_mode: none, stdin_open: true}
                """;
        box.write("reeve.yaml", """
                x-box: &box {image: box, runtime: %s, mem_limit: 128m, command: sleep 600, stop_signal: SIGKILL}
                services:
                  vpn:
                    <<: *box
                    command: /init
                    cap_add: [NET_ADMIN]
                    stop_signal: SIGTERM
                    volumes: ["./init:/init:ro"]
                    healthcheck: {test: test -e /tmp/up %s && su app -c 'echo probed >/dev/stderr', timeout: 30s}
                  screen: {<<: *box, command: sh -c 'echo $$TERM; exec sleep 600', tty: true, user: app, shm_size: 8m, cap_add: [NET_ADMIN], devices: [/dev/net/tun]}
                """.formatted(runtime, microvm ? "" : "-a -c /dev/stdin") + others);
        box.reeve("up");

        for (String service : microvm ? List.of("vpn") : List.of("vpn", "host", "none", "shared")) {
            assertThat(box.execIn(service, VIEW)).as(service).isEqualTo(DOCKERS_VIEW);
        }
        assertThat(box.logs("vpn")).contains("dropped");
        assertThat(box.execIn("screen", """
                        echo console >/dev/console; echo first >/proc/1/fd/1; test -c /dev/net/tun
                        stat -c '%u:%g %a' /dev/console; stat -fc %b /dev/shm; echo $HOME
                        cat /proc/sys/net/ipv4/ip_unprivileged_port_start
                        awk '{print ($1 <= 1000 && $2 >= 1000)}' /proc/sys/net/ipv4/ping_group_range""")).isEqualTo("1000:5 620\n2048\n/home/app\n0\n1\n");
        eventually(() -> assertThat(box.logs("screen")).contains("xterm", "console", "first"));
        if (microvm) {
            eventually(() -> assertThat(box.logs("nested")).contains("moved"));
            assertThat(box.execIn("nested", "cat /proc/self/cgroup")).isEqualTo("0::/init.scope\n");
        } else {
            assertThat(box.execIn("typing", "readlink /proc/1/fd/0")).startsWith("pipe:");
        }
        expectNoOtherDevice();

        box.reeve("stop");
        assertThat(box.service("vpn").get("exit_code").asInt()).isEqualTo(42);
    }

    private void expectNoOtherDevice() {
        assertThat(box.execIn("vpn", """
                        for place in / /dev/ /dev/net/ /dev/shm/; do
                          mknod ${place}own c 1 5 2>/dev/null && head -c1 ${place}own 2>/dev/null && echo $place
                          mknod ${place}block b 10 200 2>/dev/null && test -b ${place}block && echo $place
                          mknod ${place}fifo p
                        done""")).isEmpty();
        if (who == TestUser.ROOT) {
            assertThat(box.execIn("vpn", """
                            rm /dev/net/tun; mknod /dev/net/tun c 10 200; chmod 600 /dev/net/tun; tunctl -t vpn1 >/dev/null
                            cat /sys/fs/cgroup/memory.max 2>/dev/null || cat /sys/fs/cgroup/memory/memory.limit_in_bytes""")).isEqualTo((128 << 20) + "\n");
        }
    }
}
