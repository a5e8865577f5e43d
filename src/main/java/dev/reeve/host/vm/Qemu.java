package dev.reeve.host.vm;

import dev.reeve.host.shim.ShimRequest;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Runs QEMU's {@code microvm} machine type. QEMU opens its disks and taps, and then switches to an empty root, a
 * separate user and a seccomp filter before the guest runs.
 *
 * @param version major * 100 + minor
 * @param clockKilohertz the frequency of the host's time-stamp counter, which an emulated guest also reads
 */
record Qemu(Path program, boolean emulated, int version, long clockKilohertz) implements Vmm {
    static final String PROGRAM = "qemu-system-x86_64";

    private static final String MACHINE =
            "microvm,acpi=on,pit=off,pic=off,rtc=off,usb=off,pcie=off,dump-guest-core=off";
    private static final Pattern VERSION = Pattern.compile("version (\\d{1,3})\\.(\\d{1,2})");
    private static final int RUN_WITH_CHROOT_SINCE = 801;
    private static final int RUN_WITH_USER_SINCE = 901;

    /** Parses the output of {@code --version}. */
    static int parseVersion(String output) throws IOException {
        Matcher found = VERSION.matcher(output);
        if (!found.find()) {
            throw new IOException(PROGRAM + " did not print its version");
        }
        return Integer.parseInt(found.group(1)) * 100 + Integer.parseInt(found.group(2));
    }

    @Override
    public Kind kind() {
        return emulated ? Kind.EMULATION : Kind.KVM;
    }

    @Override
    public void configure(Launch launch, GuestScript plan, ShimRequest request) {
        VmDevices devices = launch.devices();
        List<Object> command = new ArrayList<>(List.of("vmm", program, "-nodefaults", "-no-user-config"));
        command.addAll(List.of("-display", "none", "-no-reboot", "-machine", MACHINE));
        // With one thread per emulated core, QEMU 7.2 runs stale code after another core rewrites it, as JITs do.
        command.addAll(List.of("-accel", emulated ? "tcg,tb-size=64,thread=single" : "kvm"));
        command.addAll(List.of("-cpu", emulated ? "max,la57=off" : "host"));
        command.addAll(List.of("-smp", devices.cpus(), "-m", devices.megabytes(), "-serial", "stdio"));
        command.addAll(List.of("-kernel", launch.kernel(), "-initrd", launch.initramfs(), "-append", kernelOptions()));
        addDevices(devices, command);
        command.addAll(List.of("-sandbox", "on,obsolete=deny,spawn=deny,resourcecontrol=deny"));
        command.addAll(version < RUN_WITH_CHROOT_SINCE ? List.of("-chroot", ".") : List.of("-run-with", "chroot=."));
        launch.user().ifPresent(user -> {
            String ids = user + ":" + user;
            command.addAll(
                    version < RUN_WITH_USER_SINCE ? List.of("-runas", ids) : List.of("-run-with", "user=" + ids));
        });
        plan.add("jail", launch.directory().resolve("jail"))
                .add("channel", "channel")
                .addAll(command);
    }

    /** An emulated guest has no timer to calibrate its clock against, and needs no speculation mitigations. */
    private String kernelOptions() {
        return KERNEL_OPTIONS + " reboot=t"
                + (emulated ? " tsc_early_khz=" + clockKilohertz + " tsc=reliable mitigations=off" : "") + " -- serial";
    }

    /** Without {@code werror=report}, QEMU pauses the guest indefinitely when the host's disk is full. */
    private static void addDevices(VmDevices devices, List<Object> command) {
        int count = 0;
        for (VmDevices.Disk disk : devices.disks()) {
            String id = "disk" + count++;
            String access = disk.writable() ? "discard=unmap,werror=report" : "readonly=on";
            command.addAll(List.of(
                    "-drive",
                            "if=none,format=raw,cache=writeback,id=" + id + "," + access + ",file="
                                    + disk.path().toString().replace(",", ",,"),
                    "-device", "virtio-blk-device,drive=" + id));
        }
        for (VmDevices.NetworkDevice nic : devices.interfaces()) {
            command.addAll(List.of(
                    "-netdev", "tap,script=no,downscript=no,id=" + nic.tap() + ",ifname=" + nic.tap(),
                    "-device", "virtio-net-device,netdev=" + nic.tap() + ",mac=" + nic.mac()));
        }
        command.addAll(List.of("-chardev", "socket,id=channel,path=channel"));
        command.addAll(List.of("-device", "virtio-serial-device,max_ports=2"));
        command.addAll(List.of("-device", "virtserialport,chardev=channel"));
    }
}
