package dev.reeve.host.vm;

import dev.reeve.base.linux.Directories;
import dev.reeve.host.daemon.BuildDirectory;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.commons.compress.archivers.cpio.CpioArchiveEntry;
import org.apache.commons.compress.archivers.cpio.CpioArchiveOutputStream;
import org.apache.commons.compress.archivers.cpio.CpioConstants;
import org.jspecify.annotations.Nullable;

/** A directory with a bootable kernel, the few modules that a guest needs, and an initramfs for each VMM. */
public record GuestKernel(Path directory) {
    /** A guest reaches its monitor through this driver under Firecracker, and through {@link #SERIAL} under QEMU. */
    private static final String VSOCK = "vmw_vsock_virtio_transport";

    private static final String SERIAL = "virtio_console";

    private static final List<String> DRIVERS =
            List.of("virtio_mmio", "virtio_blk", "virtio_net", "crc32c_generic", "ext4", "overlay");

    /** tun, and the iptables and nftables modules that VPN images use. Only guests that may use tun load them. */
    private static final List<String> TUNNEL_MODULES = List.of(
            "tun",
            "nf_tables",
            "nft_compat",
            "nft_chain_nat",
            "nft_ct",
            "nft_masq",
            "xt_tcpudp",
            "xt_conntrack",
            "xt_mark",
            "xt_connmark",
            "xt_comment",
            "xt_addrtype",
            "xt_nat",
            "xt_MASQUERADE",
            "ipt_REJECT");

    private static final String TUNNEL_MARKER = "tunnel-modules";
    private static final int WORLD_READABLE = 0644;
    private static final int CONSOLE_MAJOR = 5;

    /** {@code modules} is null if the kernel has its drivers built in. */
    static void prepare(Path image, @Nullable Path modules, Path directory) throws IOException {
        GuestKernel kernel = new GuestKernel(directory);
        Directories.createPrivate(kernel.modules());
        KernelImage.extract(image, kernel.image());
        Files.setAttribute(kernel.image(), "unix:mode", WORLD_READABLE);
        List<String> wanted = Stream.of(DRIVERS, List.of(VSOCK, SERIAL), TUNNEL_MODULES)
                .flatMap(List::stream)
                .toList();
        Map<String, byte[]> found = modules == null ? Map.of() : new KernelModules(modules).load(wanted);
        for (Map.Entry<String, byte[]> module : found.entrySet()) {
            Files.write(kernel.modules().resolve(module.getKey() + ".ko"), module.getValue());
        }
        Files.createFile(directory.resolve(TUNNEL_MARKER));
        Directories.syncFileSystem(directory);
    }

    /** Returns false for a kernel that an earlier release prepared. Even if true, they may be built in or unavailable. */
    public boolean hasTunnelModules() {
        return Files.exists(directory.resolve(TUNNEL_MARKER));
    }

    /** Returns the kernel modules that a VPN needs, by name and in load order. */
    public Map<String, byte[]> tunnelModules() throws IOException {
        return new KernelModules(modules()).load(TUNNEL_MODULES);
    }

    Path image() {
        return directory.resolve("vmlinux");
    }

    /** Returns the initramfs with this build's init. Creating it removes those of other builds. */
    Path initramfs(BuildDirectory build, Vmm vmm) throws IOException {
        String prefix = "initramfs-" + build.id() + "-";
        Path file = directory.resolve(prefix + vmm.kind().program());
        if (Files.notExists(file)) {
            for (Path old : Directories.list(directory)) {
                String name = old.getFileName().toString();
                if (name.startsWith("initramfs-") && !name.startsWith(prefix)) {
                    Files.deleteIfExists(old);
                }
            }
            Path draft = Files.createTempFile(directory, prefix, ".new");
            List<String> drivers = new ArrayList<>(DRIVERS);
            drivers.add(vmm.kind() == Vmm.Kind.FIRECRACKER ? VSOCK : SERIAL);
            pack(Files.readAllBytes(build.guestInit()), new KernelModules(modules()).load(drivers), draft);
            Directories.sync(Files.setAttribute(draft, "unix:mode", WORLD_READABLE));
            Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
        }
        return file;
    }

    private static void pack(byte[] init, Map<String, byte[]> modules, Path target) throws IOException {
        try (CpioArchiveOutputStream archive =
                new CpioArchiveOutputStream(new BufferedOutputStream(Files.newOutputStream(target)))) {
            add(archive, "init", CpioConstants.C_ISREG, init);
            add(archive, "dev", CpioConstants.C_ISDIR, new byte[0]);
            add(archive, "dev/console", CpioConstants.C_ISCHR, new byte[0]);
            add(archive, "modules", CpioConstants.C_ISDIR, new byte[0]);
            int order = 100;
            for (Map.Entry<String, byte[]> module : modules.entrySet()) {
                add(archive, "modules/" + order++ + "-" + module.getKey(), CpioConstants.C_ISREG, module.getValue());
            }
        }
    }

    private static void add(CpioArchiveOutputStream archive, String name, int type, byte[] contents)
            throws IOException {
        CpioArchiveEntry entry = new CpioArchiveEntry(name, contents.length);
        entry.setMode(type | 0755);
        if (type == CpioConstants.C_ISCHR) {
            entry.setRemoteDeviceMaj(CONSOLE_MAJOR);
            entry.setRemoteDeviceMin(1);
        }
        archive.putArchiveEntry(entry);
        archive.write(contents);
        archive.closeArchiveEntry();
    }

    private Path modules() {
        return directory.resolve("modules");
    }
}
