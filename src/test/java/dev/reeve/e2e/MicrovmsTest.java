package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.linux.ProcessId;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Real guests, in QEMU's emulation. */
@Tag("lab")
class MicrovmsTest extends EndToEnd {
    @Override
    protected TestUser user() {
        return TestUser.ROOT;
    }

    private String query(String sql) {
        return box.execIn(
                "app", "PGPASSWORD=$(cat /run/secrets/password) psql -qAt -h db -U postgres -c '" + sql + "'");
    }

    @Test
    void postgresServesAContainerAndKeepsItsRowsThroughARestartAKilledVmmAndAChangeOfRuntime() {
        box.writeSettings(TestKernel.settings("vmm: emulation"));
        TestImages.isolate(box);
        box.shell(
                "for tag in postgres app; do skopeo copy -q oci:$IMAGES/layout:$tag oci:own:$tag; done; \"$0\" image load own");
        String baseline = TestImages.hostState(box);
        box.write("password", "s3cret");
        box.manifest("""
                db:
                  image: own:postgres
                  runtime: microvm
                  command: postgres -c shared_buffers=16MB
                  mem_limit: 256m
                  volumes: [data:/var/lib/postgresql/data]
                  secrets: [password]
                  environment: {POSTGRES_PASSWORD_FILE: /run/secrets/password}
                  healthcheck: {test: [CMD, pg_isready, -h, localhost, -U, postgres], timeout: 30s}
                  start_timeout: 4m
                app: {image: "own:app", secrets: [password], depends_on: [db], stop_signal: SIGKILL}
                """, "volumes: {data: }\nsecrets: {password: {file: password}}");

        box.reeve("up");
        query("CREATE TABLE kept AS SELECT 1 AS n");
        box.reeve("restart db");
        assertThat(box.logs("db")).contains("database system was shut down").doesNotContain("recovery");
        query("INSERT INTO kept VALUES (2)");
        TestBox.kill(TestKernel.vmmOf(box, "db"));

        eventually(
                () -> assertThat(box.events()).contains("db backing_off: lost its VMM, which was killed by SIGKILL"));
        eventually(() -> assertThat(box.state("db")).isEqualTo("running"));
        assertThat(query("SELECT n FROM kept")).isEqualTo("1\n2\n");
        assertThat(box.logs("db")).contains("automatic recovery");
        assertThat(box.shell("grep -rl s3cret $REEVE_HOME/{log,state/{instances,containers/*/console}}; true")
                        .out())
                .isEmpty();

        box.reeve("up --runtime container");
        assertThat(box.service("db").get("runtime").asString()).isEqualTo("container");
        assertThat(query("SELECT n FROM kept")).isEqualTo("1\n2\n");
        box.reeve("down");
        eventually(() -> assertThat(TestImages.hostState(box)).isEqualTo(baseline));
    }

    @Test
    void aGuestIsIsolatedAndItsFailuresAffectNothingElse() {
        TestKernel.isolateWithKernel(box);
        box.write("conf/inner/note", "folder\n");
        box.write("one", "file\n");
        box.shell("head -c 2000000 /dev/zero >large; ln conf/inner/note conf/twin");
        String services = """
                vm:
                  image: box
                  runtime: microvm
                  command: httpd -f -h /etc
                  mem_limit: 128m
                  cap_add: [NET_ADMIN]
                  read_only: true
                  init: false
                  stop_signal: SIGKILL
                  ports: ["8080:80"]
                  tmpfs: [/tmp]
                  networks: [default, other]
                  volumes: ["./conf:/conf%s", "./one:/etc/one:ro", "./large:/large:ro"]
                  healthcheck: {tcp: 80}
                peer: {image: box, command: httpd -f -h /etc, stop_signal: SIGKILL}
                hog: {image: box, runtime: microvm, command: tail /dev/zero, mem_limit: 96m, restart: no, network_mode: none}
                """;
        box.manifest(services.formatted(""), "networks: {other: }");
        assertThat(box.startReeve("up").exits(2).err()).contains("Use a volume for /conf");
        box.manifest(services.formatted(":ro"), "networks: {other: }");
        box.startReeve("up").exitCode();

        eventually(() -> assertThat(box.services())
                .map(service -> service.get("state").asString() + " "
                        + service.get("reason").asString("-"))
                .containsExactly("failed ran out of memory, and was killed by the kernel", "running -", "running -"));
        assertThat(box.reeve("status").out()).contains("qemu (emulated)");
        assertThat(box.shell("busybox wget -qO- 127.0.0.1:8080/hostname").out()
                        + box.execIn("peer", "wget -qO- vm/hostname"))
                .isEqualTo("vm-1\nvm-1\n");
        assertThat(box.execIn("vm", """
                wget -qO- peer/hostname; cat /conf/twin /etc/one; wc -c </large; stat -c %a /; cat /proc/1/comm
                for file in /new /conf/new /etc/one /tmp/new /sys/fs/cgroup/service/pids.max; do touch $file 2>/dev/null || echo $file; done
                ping -c1 -W30 $(ip route show dev eth1 | sed 's,0/.*,1,') >/dev/null"""))
                .isEqualTo(
                        "peer-1\nfolder\nfile\n2000000\n755\nhttpd\n/new\n/conf/new\n/etc/one\n/sys/fs/cgroup/service/pids.max\n");

        String peer =
                box.service("peer").at("/container/addresses/shop_default").asString();
        String stranger = peer.replaceFirst("\\d+$", "77");
        box.execIn(
                "vm",
                "ip address add %1$s/32 dev eth0; ! ping -c1 -W1 -I %1$s %2$s; ping -c1 -W30 %2$s"
                        .formatted(stranger, peer));
        assertThat(box.execIn(
                        "peer",
                        "awk '$1 == \"Icmp:\" {print $2}' /proc/net/snmp; grep -c " + stranger
                                + " /proc/net/arp || true"))
                .as("only the packet with its own address came")
                .isEqualTo("InMsgs\n1\n0\n");

        ProcessId vmm = TestKernel.vmmOf(box, "vm");
        assertThat(TestKernel.expectJailed(box, vmm)).containsExactly("channel");
        assertThat(box.shell(
                                "cat $(grep -ao 'cgroup.memory=[^[:cntrl:]]*' $REEVE_HOME/state/instances/*vm*/record | cut -d= -f2)/memory.{max,limit_in_bytes}; true")
                        .out())
                .isEqualTo(((128 + 192 + 1) << 20) + "\n");
        assertThat(box.reeve("metrics").out())
                .contains("reeve_microvms{emulated=\"true\",state=\"running\",vmm=\"qemu\"} 1")
                .containsPattern("reeve_microvm_boot_seconds\\{phase=\"kernel\".*\"vm\"} [1-9]");

        // The boot ID check keeps this from crashing the host's kernel, should it ever run in a container.
        String boot = "/proc/sys/kernel/random/boot_id";
        String crash = "grep -q %s %s || echo c >/proc/sysrq-trigger"
                .formatted(box.shell("cat " + boot).out().strip(), boot);
        box.write("reeve.override.yaml", "services: {hog: {privileged: true, command: [sh, -c, '" + crash + "']}}");
        box.startReeve("up hog").exitCode();
        eventually(
                () -> assertThat(box.service("hog").get("reason").asString("")).contains("lost its guest"));
        assertThat(box.logs("hog")).contains("reeve: console:", "Kernel panic");
        assertThat(vmm.isAlive()).isTrue();
        TestBox.signal(vmm, "STOP");
        box.reeve("kill -s KILL vm");
        eventually(() ->
                assertThat(box.events()).contains("vm backing_off: was ended, because its guest did not shut down"));
    }
}
