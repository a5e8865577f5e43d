package dev.reeve.driver.microvm;

import static java.util.Objects.requireNonNull;

import dev.reeve.api.VolumeAttachment;
import dev.reeve.base.download.DownloadListener;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.FileTrees;
import dev.reeve.core.lifecycle.VolumeNames;
import dev.reeve.driver.FileOwner;
import dev.reeve.driver.RunContext;
import dev.reeve.driver.common.ContainerContext;
import dev.reeve.driver.common.ContainerResources;
import dev.reeve.driver.common.SystemPaths;
import dev.reeve.host.disk.Ext4;
import dev.reeve.host.tool.UserNamespace;
import dev.reeve.host.vm.GuestScript;
import dev.reeve.host.vm.MicrovmHost;
import dev.reeve.host.vm.VmDevices;
import dev.reeve.host.volume.VolumeAccess;
import dev.reeve.manifest.spec.Mount;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Plans a guest's mounts and the disks behind them. No host directory is ever shared with a guest. */
final class GuestMounts {
    /** A larger file gets a disk, so that it does not use the guest's memory. */
    private static final long MAX_BYTES_IN_MEMORY = 1 << 20;

    private static final int NOBODY = 65_534;
    private static final String RESTRICTED = "nosuid,noexec,nodev";

    private final UserNamespace userNamespace;
    private final ContainerResources resources;
    private final ContainerContext context;
    private final VmDevices devices;

    private final Path layer;
    private final boolean isNew;
    private final SortedMap<Path, List<Object>> byTarget = new TreeMap<>();
    private final Map<String, String> devicesOfVolumes = new HashMap<>();
    private final List<VolumeAttachment> attachments = new ArrayList<>();

    GuestMounts(UserNamespace userNamespace, ContainerResources resources, ContainerContext context, VmDevices devices)
            throws IOException, InterruptedException {
        this.userNamespace = userNamespace;
        this.resources = resources;
        this.context = context;
        this.devices = devices;

        this.layer = resources.store().layerOf(context.run(), context.root());
        this.isNew = Files.notExists(layer.resolve("scratch"));
    }

    /** Adds the root file system. The scratch disk has the same lifetime as a container's writable layer. */
    void addRoot(MicrovmHost microvmHost, GuestScript setup) throws IOException, InterruptedException {
        Directories.createPrivate(layer);
        FileTrees.remove(copies());
        if (isNew) {
            microvmHost.createScratchDisk(layer.resolve("scratch"));
        }
        Path image = resources.images().disk(requireNonNull(context.container().pin()), DownloadListener.NONE);
        setup.add("root", devices.addDisk(image, false), devices.addDisk(layer.resolve("scratch"), true));
        SystemPaths.LINKS.forEach((name, text) -> put("link", "/dev/" + name, text));
        putFile(SystemPaths.DOCKER_MARKER, FileOwner.ROOT, 0755, false, new byte[0]);
        if (Files.isDirectory(context.root().resolve("etc"), LinkOption.NOFOLLOW_LINKS)
                && !context.hasMountAt("/etc")) {
            put("link", "/etc/mtab", "/proc/mounts");
        }
        put("mount", "/dev/pts", "devpts", "nosuid,noexec,ptmxmode=666,mode=620,gid=5");
        long shmBytes = context.privileges().shmSize().bytes();
        put("mount", "/dev/shm", "tmpfs", RESTRICTED + ",mode=1777,size=" + shmBytes);
        put("mount", "/dev/mqueue", "mqueue", RESTRICTED);
        put("mount", "/sys/fs/cgroup", "cgroup2", RESTRICTED);
        if (!context.run().spec().provisions().secrets().isEmpty()) {
            put("mount", RunContext.SECRETS.toString(), "tmpfs", RESTRICTED + ",mode=755");
        }
    }

    /**
     * Adds the service's mounts and files, parents first, and returns the volumes that got a disk. A volume that is not
     * persistent is just the image's directory on the scratch disk.
     */
    List<VolumeAttachment> addTo(
            GuestScript setup, Predicate<Mount.Volume> persistent, List<ContainerContext.InjectedFile> files)
            throws IOException, InterruptedException {
        for (Mount mount : context.container().allMounts()) {
            switch (mount) {
                case Mount.Tmpfs tmpfs ->
                    put("mount", tmpfs.target(), "tmpfs", RESTRICTED + "," + String.join(",", tmpfs.options()));
                case Mount.Bind bind -> copy(ContainerContext.sourceOf(bind), bind.target());
                case Mount.Volume volume when persistent.test(volume) -> attach(volume);
                case Mount.Volume volume -> put("keep", volume.target());
            }
        }
        files.forEach(file -> putFile(file.target(), file.owner(), file.mode(), !file.readOnly(), file.contents()));
        byTarget.values().forEach(setup::addAll);
        return attachments;
    }

    /** A volume gets one disk, however many times the service mounts it. */
    private void attach(Mount.Volume volume) throws IOException, InterruptedException {
        RunContext run = context.run();
        String name = VolumeNames.of(run.id(), volume);
        boolean writable = context.container().allMounts().stream()
                .anyMatch(mount -> mount instanceof Mount.Volume other
                        && !other.readOnly()
                        && VolumeNames.of(run.id(), other).equals(name));
        String device = devicesOfVolumes.get(name);
        if (device == null) {
            VolumeAccess.Holder holder = new VolumeAccess.Holder(
                    run.record().name(),
                    (run.record().isOneOff() ? "a one-off copy of " : "") + run.serviceName(),
                    writable,
                    run.directory().toString(),
                    volume.target());
            VolumeAccess.Seed seed = resources.seed(context.container(), volume);
            Path disk = resources.access().attach(run.id(), volume, holder, isNew, seed);
            device = devices.addDisk(disk, writable);
            devicesOfVolumes.put(name, device);
        }
        put("disk", volume.target(), device, ".", access(!volume.readOnly()));
        attachments.add(new VolumeAttachment(name, volume.target(), device, volume.readOnly()));
    }

    private void copy(Path source, String target) throws IOException, InterruptedException {
        boolean isDirectory = Files.isDirectory(source);
        if (!isDirectory && !Files.isRegularFile(source)) {
            throw new IOException(source + " is neither a file nor a directory, so it cannot be copied into a microVM");
        }
        if (!isDirectory && Files.size(source) <= MAX_BYTES_IN_MEMORY) {
            int mode = (Integer) Files.getAttribute(source, "unix:mode") & 07777;
            int uid = owner(source, "unix:uid", CurrentProcess.uid());
            int gid = owner(source, "unix:gid", CurrentProcess.gid());
            putFile(target, new FileOwner(uid, gid), mode, false, Files.readAllBytes(source));
            return;
        }
        Path workDirectory = Files.createDirectories(copies().resolve(Integer.toString(byTarget.size())));
        Path directory = isDirectory ? source : Files.createDirectory(workDirectory.resolve("folder"));
        if (!isDirectory) {
            String copy = directory.resolve("file").toString();
            userNamespace
                    .asRoot("cp", "-p", "--reflink=auto", "--", source.toString(), copy)
                    .run();
        }
        new Ext4(userNamespace).createFromDirectory(directory, workDirectory.resolve("disk"));
        FileTrees.remove(workDirectory.resolve("folder"));
        String device = devices.addDisk(workDirectory.resolve("disk"), false);
        put("disk", target, device, isDirectory ? "." : "file", access(false));
    }

    /** Maps an owner as a rootless container would see it. */
    private static int owner(Path file, String attribute, int agent) throws IOException {
        int id = (Integer) Files.getAttribute(file, attribute);
        return !UserNamespace.isRootless() ? id : id == agent ? 0 : NOBODY;
    }

    private Path copies() {
        return layer.resolve("copies");
    }

    private static String access(boolean writable) {
        return writable ? "rw" : "ro";
    }

    private void putFile(String target, FileOwner owner, int mode, boolean writable, byte[] contents) {
        put("file", target, owner.uid(), owner.gid(), mode, access(writable), contents);
    }

    private void put(String verb, String target, Object... arguments) {
        Stream<Object> step = Stream.concat(Stream.of(verb, target), Stream.of(arguments));
        byTarget.put(Path.of(target), step.toList());
    }
}
