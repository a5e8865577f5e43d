package dev.reeve.host.vm;

import dev.reeve.base.json.Json;
import dev.reeve.host.shim.MountStep;
import dev.reeve.host.shim.ShimRequest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Runs Firecracker under its jailer, in the network namespace and cgroups that the shim has set up. The jail is a tmpfs
 * in the run's mount namespace, so it is never left on the host. A null seccomp {@code filter} selects Firecracker's
 * built-in one.
 */
record Firecracker(Path program, Path jailer, @Nullable Path filter) implements Vmm {
    private static final String ID = "vm";
    private static final int GUEST_CID = 3;

    @Override
    public Kind kind() {
        return Kind.FIRECRACKER;
    }

    @Override
    public void configure(Launch launch, GuestScript plan, ShimRequest request) throws IOException {
        Path base = launch.directory().resolve("jail");
        Path jail = base.resolve(program.getFileName()).resolve(ID, "root");
        String user = Integer.toString(launch.user().orElseThrow());
        request.mounting(new MountStep(MountStep.Kind.JAIL, "mode=700,size=64m", base));
        bind(request, launch.kernel(), jail.resolve("kernel"), false);
        bind(request, launch.initramfs(), jail.resolve("initramfs"), false);
        List<Object> command = new ArrayList<>(List.of("vmm", jailer, "--id", ID, "--exec-file", program));
        command.addAll(List.of("--uid", user, "--gid", user, "--chroot-base-dir", base));
        command.addAll(List.of("--", "--api-sock", "/api", "--level", "Error"));
        if (filter != null) {
            Path copy = Files.write(launch.directory().resolve("filter"), Files.readAllBytes(filter));
            bind(request, Files.setAttribute(copy, "unix:mode", 0444), jail.resolve("filter"), false);
            command.addAll(List.of("--seccomp-filter", "/filter"));
        }
        plan.add("jail", jail).add("channel", "channel_1024").add("api", "api").addAll(command);
        VmDevices devices = launch.devices();
        call(plan, "/machine-config", Map.of("vcpu_count", devices.cpus(), "mem_size_mib", devices.megabytes()));
        String options = KERNEL_OPTIONS + " reboot=k i8042.noaux i8042.nomux i8042.dumbkbd -- vsock";
        Map<String, Object> boot =
                Map.of("kernel_image_path", "/kernel", "initrd_path", "/initramfs", "boot_args", options);
        call(plan, "/boot-source", boot);
        addDisks(launch, jail, plan, request);
        for (VmDevices.NetworkDevice nic : devices.interfaces()) {
            Map<String, Object> body =
                    Map.of("iface_id", nic.tap(), "host_dev_name", nic.tap(), "guest_mac", nic.mac());
            call(plan, "/network-interfaces/" + nic.tap(), body);
        }
        call(plan, "/vsock", Map.of("guest_cid", GUEST_CID, "uds_path", "/channel"));
        call(plan, "/actions", Map.of("action_type", "InstanceStart"));
    }

    /** Only the {@code Writeback} cache type turns a guest's flush into an fsync. */
    private static void addDisks(Launch launch, Path jail, GuestScript plan, ShimRequest request) throws IOException {
        int count = 0;
        for (VmDevices.Disk disk : launch.devices().disks()) {
            String name = "disk" + count++;
            if (!Files.isRegularFile(disk.path())) {
                plan.add("device", disk.path(), name);
            } else {
                if (disk.writable()) {
                    Files.setAttribute(disk.path(), "unix:uid", launch.user().orElseThrow());
                }
                bind(request, disk.path(), jail.resolve(name), disk.writable());
            }
            Map<String, Object> drive = new HashMap<>(Map.of("drive_id", name, "path_on_host", "/" + name));
            drive.putAll(Map.of("is_root_device", false, "is_read_only", !disk.writable(), "cache_type", "Writeback"));
            call(plan, "/drives/" + name, drive);
        }
    }

    private static void bind(ShimRequest request, Path source, Path target, boolean writable) {
        MountStep.Kind kind = writable ? MountStep.Kind.BIND : MountStep.Kind.BIND_READ_ONLY;
        request.mounting(new MountStep(kind, source.toString(), target));
    }

    private static void call(GuestScript plan, String path, Map<String, Object> body) {
        plan.add("call", path, Json.write(body));
    }
}
