package dev.reeve.host.vm;

import dev.reeve.base.linux.Directories;
import dev.reeve.base.value.ByteSize;
import dev.reeve.host.daemon.BuildDirectory;
import dev.reeve.host.shim.ShimRequest;
import dev.reeve.host.tool.HostTool;
import dev.reeve.host.tool.UserNamespace;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/** A VMM together with the kernel that it boots. */
public record Hypervisor(
        UserNamespace userNamespace,
        BuildDirectory build,
        Vmm vmm,
        GuestKernel kernel,
        Path initramfs,
        Duration bootTimeout) {
    /** Where {@link #runTool} mounts its disk in the guest. */
    static final String TOOL_DISK = "/disk";

    /** How long a guest may take to flush its disks. */
    public static final Duration SHUTDOWN_TIMEOUT = Duration.ofMinutes(1);

    /** How long a guest may take to confirm a kill, or to confirm a stop after its grace period. */
    public static final Duration STOP_TIMEOUT = Duration.ofSeconds(10);

    /** One boot, which ends when {@code command} exits. The console log and the timings go in {@code records}. */
    public record Boot(
            VmDevices devices,
            GuestScript setup,
            ShimRequest command,
            Duration grace,
            MonitorSocket monitor,
            Path records) {}

    public Vmm.Kind kind() {
        return vmm.kind();
    }

    /** Completes a request that already has the microVM's namespaces. The monitor's directory must exist. */
    public ShimRequest start(Boot boot, ShimRequest request) throws IOException {
        Path directory = boot.monitor().directory();
        OptionalInt user = boot.monitor().user(userNamespace);
        Directories.createExclusive(directory.resolve("jail"));
        Files.deleteIfExists(BootTimings.file(boot.records()));
        GuestScript plan = new GuestScript()
                .add("setup", boot.setup().encode())
                .add("console", console(boot.records()))
                .add("marks", BootTimings.file(boot.records()))
                .add("boot_ms", bootTimeout.toMillis())
                .add("stop_ms", boot.grace().plus(STOP_TIMEOUT).toMillis())
                .add("kill_ms", STOP_TIMEOUT.toMillis())
                .add("shutdown_ms", SHUTDOWN_TIMEOUT.toMillis());
        user.ifPresent(id -> plan.add("user", id));
        vmm.configure(new Vmm.Launch(boot.devices(), kernel.image(), initramfs, directory, user), plan, request);
        return boot.monitor().monitorRequest(build.monitor(), "run", plan, boot.command(), directory, request);
    }

    public static Path console(Path records) {
        return records.resolve("console");
    }

    /** The user, or an agent of another build, may have removed the files. */
    boolean filesExist() {
        return Files.exists(initramfs);
    }

    /** Runs a tool of the guest's init in a microVM that has no image and no network, and waits for it. */
    void runTool(List<String> arguments, @Nullable Path disk, OutputStream output, MicrovmDirectory directory)
            throws IOException, InterruptedException {
        VmDevices devices = new VmDevices(1, ByteSize.parse("256m"));
        GuestScript setup = new GuestScript();
        if (disk != null) {
            setup.add("disk", TOOL_DISK, devices.addDisk(disk, true), ".", "rw");
        }
        ShimRequest command = MicrovmHost.tool(arguments);
        directory.withTemporary(temporary -> {
            Boot boot = new Boot(devices, setup, command, Duration.ZERO, new MonitorSocket(temporary), temporary);
            ShimRequest request =
                    start(boot, userNamespace.asRoot(new ShimRequest()).inNew(ShimRequest.Namespace.NETWORK));
            String name = "a microVM of " + vmm.kind().describe();
            new HostTool(userNamespace.capabilities(), name, request).run(InputStream.nullInputStream(), output);
            return true;
        });
    }
}
