package dev.reeve.host.vm;

import dev.reeve.host.shim.ShimRequest;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/**
 * QEMU's {@code microvm} machine. It opens its disks and taps, and then takes an empty root, its own user and a seccomp
 * filter before the guest runs.
 *
 * @param version as major * 100 + minor
 * @param clockKilohertz of the host's time-stamp counter, which an emulated guest reads too
 */
record Qemu(Path program, boolean emulated, int version, long clockKilohertz) implements Vmm {
    static final String PROGRAM = "qemu-system-x86_64";

    private static final int FIRST_TO_RUN_WITH_ROOT = 801;
    private static final int FIRST_TO_RUN_WITH_USER = 901;

    @Override
    public Kind kind() {
        return emulated ? Kind.EMULATION : Kind.KVM;
    }

    @Override
    public List<String> channelDrivers() {
        return List.of(GuestKernel.SERIAL);
    }

    @Override
    public void arrange(VmLaunch launch, GuestScript plan, ShimRequest request) {
        Path jail = launch.directory().resolve("jail");
        List<Object> command = new ArrayList<>(
                List.of("vmm", program, "-nodefaults", "-no-user-config", "-display", "none", "-no-reboot"));
        command.addAll(
                List.of("-machine", "microvm,acpi=on,pit=off,pic=off,rtc=off,usb=off,pcie=off,dump-guest-core=off"));
        // With a thread for each emulated core, QEMU 7.2 runs code on one that another has overwritten, as a JIT does.
        command.addAll(
                emulated
                        ? List.of("-accel", "tcg,tb-size=64,thread=single", "-cpu", "max,la57=off")
                        : List.of("-accel", "kvm", "-cpu", "host"));
        command.addAll(List.of(
                "-smp", launch.hardware().cpus(), "-m", launch.hardware().megabytes(), "-serial", "stdio"));
        command.addAll(List.of("-kernel", launch.kernel(), "-initrd", launch.initramfs(), "-append", kernelOptions()));
        addDevices(launch.hardware(), command);
        command.addAll(List.of("-sandbox", "on,obsolete=deny,spawn=deny,resourcecontrol=deny"));
        command.addAll(version < FIRST_TO_RUN_WITH_ROOT ? List.of("-chroot", ".") : List.of("-run-with", "chroot=."));
        launch.user()
                .ifPresent(user -> command.addAll(
                        version < FIRST_TO_RUN_WITH_USER
                                ? List.of("-runas", user + ":" + user)
                                : List.of("-run-with", "user=" + user + ":" + user)));
        plan.add("jail", jail).add("channel", "channel").addAll(command);
    }

    /** An emulated guest has no timer to measure its clock by, and no speculation to guard against. */
    private String kernelOptions() {
        return KERNEL_OPTIONS + " reboot=t"
                + (emulated ? " tsc_early_khz=" + clockKilohertz + " tsc=reliable mitigations=off" : "") + " -- serial";
    }

    /** On a full disk it would pause the guest for good, unless told to report. */
    private static void addDevices(VmDevices hardware, List<Object> command) {
        int count = 0;
        for (VmDevices.Disk disk : hardware.disks()) {
            String id = "disk" + count++;
            String access = disk.writable() ? "discard=unmap,werror=report" : "readonly=on";
            command.addAll(List.of(
                    "-drive",
                            "if=none,format=raw,cache=writeback,id=" + id + "," + access + ",file="
                                    + disk.path().toString().replace(",", ",,"),
                    "-device", "virtio-blk-device,drive=" + id));
        }
        for (VmDevices.Card card : hardware.cards()) {
            command.addAll(List.of(
                    "-netdev", "tap,script=no,downscript=no,id=" + card.tap() + ",ifname=" + card.tap(),
                    "-device", "virtio-net-device,netdev=" + card.tap() + ",mac=" + card.mac()));
        }
        command.addAll(List.of(
                "-chardev",
                "socket,id=channel,path=channel",
                "-device",
                "virtio-serial-device,max_ports=2",
                "-device",
                "virtserialport,chardev=channel"));
    }
}
