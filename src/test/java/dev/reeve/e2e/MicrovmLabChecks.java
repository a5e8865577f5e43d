package dev.reeve.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.linux.ProcessId;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/** The checks that need KVM and the device mapper, which only the lab has. {@link LabRunner} runs them. */
final class MicrovmLabChecks {
    private MicrovmLabChecks() {}

    /** Uses Firecracker if it is available, and otherwise QEMU. */
    static void volumesAreThin() throws IOException {
        try (TestBox box = new TestBox(TestUser.ROOT)) {
            Optional<Path> firecracker = TestKernel.firecracker();
            TestImages.isolate(box);
            box.shell("""
                    set -e
                    modprobe -a kvm_amd tun loop dm_thin_pool
                    mkdir -p $REEVE_HOME/state && mount -t tmpfs none $REEVE_HOME/state
                    echo 'activation { udev_sync=0 udev_rules=0 monitoring=0 }' >/etc/lvm/lvmlocal.conf # the lab's own, which has no udev
                    truncate -s 512m /dev/shm/disk
                    vgcreate lab $(losetup --find --show /dev/shm/disk)
                    lvcreate --thinpool pool --size 400m --poolmetadataspare n lab""");
            String choice =
                    firecracker.map(directory -> release(box, directory)).orElse("vmm: qemu, allow_emulation: false");
            box.writeSettings(TestKernel.settings("thin_pool: lab/pool, volume_size: 128m, " + choice));
            box.shell("\"$0\" image load $IMAGES/box.tar");
            box.write("key", "hunter2");
            box.up("""
                    web:
                      image: box
                      runtime: microvm
                      command: [sh, -c, "echo out; echo err >&2; exec httpd -f -h /home/app"]
                      cpus: 1
                      mem_limit: 128m
                      ports: ["8080:80"]
                      volumes: [data:/home/app]
                      secrets: [key]
                      healthcheck: {tcp: 80, timeout: 1m}
                      start_timeout: 5m
                    """, "volumes: {data: }\nsecrets: {key: {file: key}}");
            ProcessId vmm = TestKernel.vmmOf(box, "web");
            List<String> jail = TestKernel.expectJailed(box, vmm);

            if (firecracker.isPresent()) {
                TestBox.kill(box.agent()); // MicrovmContractTest covers this for QEMU
            }
            assertThat(box.shell(
                                    "\"$0\" exec web sh -c 'ls -A /home/app; cp /run/secrets/key /home/app; wget -qO- web/key'")
                            .out())
                    .isEqualTo("hunter2");
            assertThat(TestKernel.vmmOf(box, "web")).isEqualTo(vmm);
            assertThat(box.shell("busybox wget -qO- 127.0.0.1:8080/key").out() + box.logs("web"))
                    .isEqualTo("hunter2out\nerr\n");
            assertThat(box.service("web").get("microvm").toString())
                    .contains("\"emulated\":false", firecracker.isPresent() ? "firecracker" : "qemu");

            box.reeve("volume snapshot shop_data first");
            assertThat(thinVolumes(box)).isEqualTo(2);
            assertThat(box.shell("\"$0\" volume backup shop_data --snapshot first | tar -xO ./key")
                            .out())
                    .isEqualTo("hunter2");
            box.reeve("down --volumes");
            assertThat(thinVolumes(box)).isZero();
            assertThat(vmm.isAlive()).isFalse();
            if (firecracker.isPresent()) {
                assertThat(jail).contains("firecracker-v1.16.1-x86_64", "disk2").doesNotContain("etc", "proc");
                System.out.println("Firecracker was jailed");
            }
        }
    }

    /** Serves the two programs in the layout of their release. Returns the settings that install them. */
    private static String release(TestBox box, Path directory) {
        String sha256 = box.shell("""
                set -e
                mkdir release-v1.16.1-x86_64
                for name in firecracker jailer; do cp %s/$name release-v1.16.1-x86_64/$name-v1.16.1-x86_64; done
                tar -c release-* | gzip -1 >release.tgz
                sha256sum release.tgz | cut -c-64""".formatted(directory)).out().strip();
        box.start("busybox", "httpd", "-f", "-p", "127.0.0.1:8000");
        return "vmm: firecracker, firecracker: {install: true, url: 'http://127.0.0.1:8000/release.tgz', sha256: "
                + sha256 + "}";
    }

    private static long thinVolumes(TestBox box) {
        return box.shell("lvs --noheadings --options lv_name lab")
                .out()
                .lines()
                .filter(name -> name.contains("reeve-"))
                .count();
    }
}
