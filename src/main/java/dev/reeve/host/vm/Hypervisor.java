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
import java.util.Map;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/** A VMM with the kernel that it is to boot. */
public final class Hypervisor {
    /** For a guest to write out its disks. */
    public static final Duration SHUTDOWN_PATIENCE = Duration.ofMinutes(1);

    /** For a guest to tell of a kill, or of a stop beyond its grace period. */
    public static final Duration STOP_PATIENCE = Duration.ofSeconds(10);

    /**
     * One start of a machine.
     *
     * @param command the first process; the machine ends with it
     * @param records where its console and the times of its boot are noted
     */
    public record Order(
            VmDevices hardware,
            GuestScript setup,
            ShimRequest command,
            Duration grace,
            MonitorSocket gate,
            Path records) {}

    private final UserNamespace userNamespace;
    private final BuildDirectory build;
    private final Vmm vmm;
    private final GuestKernel kernel;
    private final Path initramfs;
    private final Duration bootTimeout;

    Hypervisor(UserNamespace userNamespace, BuildDirectory build, Vmm vmm, GuestKernel kernel, Duration bootTimeout)
            throws IOException {
        this.userNamespace = userNamespace;
        this.build = build;
        this.vmm = vmm;
        this.kernel = kernel;
        this.initramfs = kernel.initramfs(build, vmm);
        this.bootTimeout = bootTimeout;
    }

    public Vmm.Kind kind() {
        return vmm.kind();
    }

    /** {@code request} says where the machine is to run. The gate's directory must exist. */
    public ShimRequest start(Order order, ShimRequest request) throws IOException {
        Path directory = order.gate().directory();
        OptionalInt user = order.gate().user(userNamespace);
        Directories.createAnew(directory.resolve("jail"));
        Files.deleteIfExists(BootTimings.file(order.records()));
        GuestScript plan = new GuestScript()
                .add("setup", order.setup().encode())
                .add("console", console(order.records()))
                .add("marks", BootTimings.file(order.records()))
                .add("boot_ms", bootTimeout.toMillis())
                .add("stop_ms", order.grace().plus(STOP_PATIENCE).toMillis())
                .add("kill_ms", STOP_PATIENCE.toMillis())
                .add("shutdown_ms", SHUTDOWN_PATIENCE.toMillis());
        user.ifPresent(id -> plan.add("user", id));
        vmm.arrange(new VmLaunch(order.hardware(), kernel.image(), initramfs, directory, user), plan, request);
        return order.gate().standIn(build, "run", plan, order.command(), directory, request);
    }

    public static Path console(Path records) {
        return records.resolve("console");
    }

    /** Another agent's build, or a user, may have removed its files. */
    boolean isWhole() {
        return Files.exists(initramfs);
    }

    /** False for a kernel that an earlier release prepared. */
    public boolean hasTunnelModules() {
        return kernel.hasTunnelModules();
    }

    /** The kernel's modules that a VPN needs, by name and in the order of loading. */
    public Map<String, byte[]> tunnelModules() throws IOException {
        return kernel.tunnelModules();
    }

    /** Runs one of the init's own tools in a machine with no image and no network, to its end. */
    void runTool(List<String> arguments, @Nullable Path disk, OutputStream output, Path scratch)
            throws IOException, InterruptedException {
        VmDevices hardware = new VmDevices(1, ByteSize.parse("256m"));
        GuestScript setup = new GuestScript();
        if (disk != null) {
            setup.add("disk", MicrovmHost.DISK, hardware.addDisk(disk, true), ".", "rw");
        }
        ShimRequest command = MicrovmHost.tool(arguments);
        ShimRequest request = start(
                new Order(hardware, setup, command, Duration.ZERO, new MonitorSocket(scratch), scratch),
                userNamespace.asRoot(new ShimRequest()).inNew(ShimRequest.Namespace.NETWORK));
        new HostTool(
                        userNamespace.facilities(),
                        List.of("a microVM of " + vmm.kind().describe()),
                        request)
                .run(InputStream.nullInputStream(), output);
    }
}
