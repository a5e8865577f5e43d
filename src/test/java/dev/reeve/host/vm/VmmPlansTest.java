package dev.reeve.host.vm;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.entry;

import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.value.ByteSize;
import dev.reeve.host.shim.ShimRequest;
import dev.reeve.host.shim.ShimRequests;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.OptionalInt;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class VmmPlansTest {
    private static final int USER = CurrentProcess.uid();

    @TempDir
    Path directory;

    private final ShimRequest request = new ShimRequest();

    private List<String> plan(Vmm vmm) throws IOException {
        VmDevices devices = new VmDevices(2, ByteSize.parse("512m"));
        devices.addDisk(Files.createFile(directory.resolve("image")), false);
        devices.addDisk(Files.createFile(directory.resolve("a,readonly=off")), true);
        devices.addInterface("tap0", "02:00:00:00:00:01");
        GuestScript plan = new GuestScript();
        vmm.configure(
                new Vmm.Launch(devices, Path.of("/vmlinux"), Path.of("/initrd"), directory, OptionalInt.of(USER)),
                plan,
                request);
        return GuestScripts.steps(plan);
    }

    private static String step(List<String> plan, String start) {
        return plan.stream().filter(step -> step.startsWith(start)).findFirst().orElseThrow();
    }

    @Test
    void firecrackerIsJailedAndStartedOnlyAfterItsDevicesAreSet() throws IOException {
        List<String> plan = plan(new Firecracker(Path.of("/bin/firecracker"), Path.of("/bin/jailer"), null));
        Path jail = directory.resolve("jail/firecracker/vm/root");

        assertThat(step(plan, "vmm"))
                .isEqualTo(
                        "vmm /bin/jailer --id vm --exec-file /bin/firecracker --uid %d --gid %d --chroot-base-dir %s/jail -- --api-sock /api --level Error",
                        USER, USER, directory);
        assertThat(step(plan, "call /machine-config")).contains("\"vcpu_count\":2", "\"mem_size_mib\":512");
        assertThat(step(plan, "call /drives/disk0")).contains("\"is_read_only\":true", "\"path_on_host\":\"/disk0\"");
        assertThat(step(plan, "call /drives/disk1")).contains("\"is_read_only\":false", "\"cache_type\":\"Writeback\"");
        assertThat(step(plan, "call /network-interfaces/tap0")).contains("02:00:00:00:00:01");
        assertThat(plan.getLast()).startsWith("call /actions").contains("InstanceStart");
        assertThat(ShimRequests.fields(request))
                .containsSequence(
                        "mount=view", "source=" + directory.resolve("image"), "target=" + jail.resolve("disk0"))
                .containsSequence(
                        "mount=bind",
                        "source=" + directory.resolve("a,readonly=off"),
                        "target=" + jail.resolve("disk1"));
    }

    @Test
    void qemuUsesKvmAndEscapesCommasInPaths() throws IOException {
        assertThat(step(plan(new Qemu(Path.of("/bin/qemu"), false, 901, 0)), "vmm"))
                .contains(
                        "-accel kvm",
                        "-smp 2 -m 512",
                        "id=disk0,readonly=on",
                        "werror=report,file=" + directory + "/a,,readonly=off",
                        "ifname=tap0",
                        "-sandbox on")
                .doesNotContain("mitigations=off");
    }

    @ParameterizedTest
    @CsvSource({
        "7.2.9, -chroot . -runas",
        "8.1.0, -run-with chroot=. -runas",
        "10.0.2, -run-with chroot=. -run-with user="
    })
    void qemuDropsItsPrivilegesWithTheOptionsOfItsVersion(String version, String options) throws IOException {
        Qemu qemu =
                new Qemu(Path.of("/bin/qemu"), true, Qemu.parseVersion("QEMU emulator version " + version), 2_000_000);

        assertThat(step(plan(qemu), "vmm"))
                .contains(options, "-accel tcg", "tsc_early_khz=2000000")
                .endsWith(USER + ":" + USER);
    }

    @Test
    void disksAreNamedInOrderAndShareOneLimitWithInterfaces() throws IOException {
        VmDevices devices = new VmDevices(1, ByteSize.parse("128m"));
        assertThat(List.of(devices.addDisk(directory, true), devices.addDisk(directory, true)))
                .containsExactly("/dev/vda", "/dev/vdb");
        for (int i = 0; i < 14; i++) {
            devices.addInterface("tap" + i, "");
        }

        assertThatThrownBy(() -> devices.addDisk(directory, true)).hasMessageContaining("at most 14");
    }

    @Test
    void bootTimingsCoverFinishedPhasesAndIgnoreATornLine() throws IOException {
        Files.writeString(BootTimings.file(directory), "vmm_pid=42\nstart_call=1100\nhello=1350\nset_up=");

        assertThat(BootTimings.read(directory).vmmPid()).isEqualTo(42);
        assertThat(BootTimings.read(directory).phasesSince(1000))
                .containsExactly(entry("prepare", 0.1), entry("kernel", 0.25));
    }
}
