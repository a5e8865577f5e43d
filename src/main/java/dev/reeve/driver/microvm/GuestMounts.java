package dev.reeve.driver.microvm;

import static java.util.Objects.requireNonNull;

import dev.reeve.base.download.DownloadListener;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.FileTrees;
import dev.reeve.core.lifecycle.VolumeNames;
import dev.reeve.driver.common.ContainerContext;
import dev.reeve.driver.common.ContainerResources;
import dev.reeve.driver.common.SystemPaths;
import dev.reeve.host.disk.Ext4;
import dev.reeve.host.shim.MountPlan;
import dev.reeve.host.shim.RunContext;
import dev.reeve.host.tool.UserNamespace;
import dev.reeve.host.vm.GuestScript;
import dev.reeve.host.vm.MicrovmHost;
import dev.reeve.host.vm.MonitorSocket;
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

/** What a guest finds at which path, and the disks behind that. Nothing of the host's is ever mounted there. */
final class GuestMounts {
    /** A larger file gets a disk, so that it takes none of the guest's memory. */
    private static final long MAX_BYTES_IN_MEMORY = 1 << 20;

    private static final int NOBODY = 65_534;
    private static final String FENCED = "nosuid,noexec,nodev";

    private final UserNamespace userNamespace;
    private final ContainerResources resources;
    private final ContainerContext container;
    private final VmDevices hardware;
    private final MonitorSocket gate;
    private final Path layer;
    private final boolean isNew;
    private final SortedMap<Path, List<Object>> byTarget = new TreeMap<>();
    private final Map<String, String> devicesOfVolumes = new HashMap<>();
    private final List<MicrovmRecord.Attachment> attachments = new ArrayList<>();

    GuestMounts(
            UserNamespace userNamespace,
            ContainerResources resources,
            ContainerContext container,
            VmDevices hardware,
            MonitorSocket gate)
            throws IOException, InterruptedException {
        this.userNamespace = userNamespace;
        this.resources = resources;
        this.container = container;
        this.hardware = hardware;
        this.gate = gate;
        this.layer = resources.tenancies().layerOf(container.stage(), container.root());
        this.isNew = Files.notExists(layer.resolve("scratch"));
    }

    /** The scratch disk lasts as long as a container's writable layer would. */
    void addRoot(MicrovmHost microvmHost, GuestScript setup) throws IOException, InterruptedException {
        Directories.createPrivate(layer);
        FileTrees.remove(copies());
        if (isNew) {
            microvmHost.makeScratchDisk(layer.resolve("scratch"));
        }
        Path image =
                resources.images().disk(requireNonNull(container.container().pin()), DownloadListener.NONE);
        setup.add("root", hardware.addDisk(image, false), hardware.addDisk(layer.resolve("scratch"), true));
        SystemPaths.LINKS.forEach((name, text) -> put("link", "/dev/" + name, text));
        put("file", SystemPaths.DOCKER_MARKER, 0, 0, 0755, access(false), new byte[0]);
        if (Files.isDirectory(container.root().resolve("etc"), LinkOption.NOFOLLOW_LINKS)
                && container.container().allMounts().stream()
                        .noneMatch(mount -> mount.target().equals("/etc"))) {
            put("link", "/etc/mtab", "/proc/mounts");
        }
        put("mount", "/dev/pts", "devpts", "nosuid,noexec,ptmxmode=666,mode=620,gid=5");
        put(
                "mount",
                "/dev/shm",
                "tmpfs",
                FENCED + ",mode=1777,size="
                        + container.container().privileges().shmSize().bytes());
        put("mount", "/dev/mqueue", "mqueue", FENCED);
        put("mount", "/sys/fs/cgroup", "cgroup2", FENCED);
        if (!container.stage().spec().provisions().secrets().isEmpty()) {
            put("mount", MountPlan.SECRETS.toString(), "tmpfs", FENCED + ",mode=755");
        }
    }

    /** A volume that does not last is only the image's own directory, on the scratch disk. */
    void addDeclared(Predicate<Mount.Volume> lasts) throws IOException, InterruptedException {
        for (Mount mount : container.container().allMounts()) {
            switch (mount) {
                case Mount.Tmpfs tmpfs ->
                    put("mount", tmpfs.target(), "tmpfs", FENCED + "," + String.join(",", tmpfs.options()));
                case Mount.Bind bind -> copy(ContainerContext.sourceOf(bind), bind.target());
                case Mount.Volume volume when lasts.test(volume) -> attach(volume);
                case Mount.Volume volume -> put("keep", volume.target());
            }
        }
    }

    void addFiles(List<ContainerContext.Given> files) {
        for (ContainerContext.Given file : files) {
            put(
                    "file",
                    file.target(),
                    file.owner().uid(),
                    file.owner().gid(),
                    file.mode(),
                    access(!file.readOnly()),
                    file.contents());
        }
    }

    /** Those above before those below. */
    void addTo(GuestScript setup) {
        byTarget.values().forEach(setup::addAll);
    }

    List<MicrovmRecord.Attachment> attachments() {
        return attachments;
    }

    /** One disk serves for all of the places where the service has a volume. */
    private void attach(Mount.Volume volume) throws IOException, InterruptedException {
        RunContext stage = container.stage();
        String name = VolumeNames.of(stage.id(), volume);
        boolean writable = container.container().allMounts().stream()
                .anyMatch(mount -> mount instanceof Mount.Volume other
                        && !other.readOnly()
                        && VolumeNames.of(stage.id(), other).equals(name));
        String device = devicesOfVolumes.get(name);
        if (device == null) {
            VolumeAccess.Holder holder = new VolumeAccess.Holder(
                    stage.note().name(),
                    (stage.note().isOneOff() ? "a one-off copy of " : "")
                            + stage.id().project() + "/" + stage.id().name(),
                    writable,
                    gate.directory().toString(),
                    volume.target());
            Path disk = resources
                    .access()
                    .attach(
                            stage.id(),
                            volume,
                            holder,
                            isNew,
                            () -> resources
                                    .images()
                                    .directoryIn(
                                            requireNonNull(container.container().pin()), volume.target()));
            device = hardware.addDisk(disk, writable);
            devicesOfVolumes.put(name, device);
        }
        put("disk", volume.target(), device, ".", access(!volume.readOnly()));
        attachments.add(new MicrovmRecord.Attachment(name, volume.target(), device, volume.readOnly()));
    }

    private void copy(Path source, String target) throws IOException, InterruptedException {
        boolean isDirectory = Files.isDirectory(source);
        if (!isDirectory && !Files.isRegularFile(source)) {
            throw new IOException(source + " is neither a file nor a directory, so it cannot be copied into a microVM");
        }
        if (!isDirectory && Files.size(source) <= MAX_BYTES_IN_MEMORY) {
            int mode = (Integer) Files.getAttribute(source, "unix:mode") & 07777;
            put(
                    "file",
                    target,
                    owner(source, "unix:uid", CurrentProcess.uid()),
                    owner(source, "unix:gid", CurrentProcess.gid()),
                    mode,
                    access(false),
                    Files.readAllBytes(source));
            return;
        }
        Path place = Files.createDirectories(copies().resolve(Integer.toString(byTarget.size())));
        Path directory = isDirectory ? source : Files.createDirectory(place.resolve("folder"));
        if (!isDirectory) {
            userNamespace
                    .asRoot(
                            "cp",
                            "-p",
                            "--reflink=auto",
                            "--",
                            source.toString(),
                            directory.resolve("file").toString())
                    .run();
        }
        new Ext4(userNamespace).ofDirectory(directory, place.resolve("disk"));
        FileTrees.remove(place.resolve("folder"));
        put("disk", target, hardware.addDisk(place.resolve("disk"), false), isDirectory ? "." : "file", access(false));
    }

    /** As a plain user's container would see it. */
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

    private void put(String verb, String target, Object... more) {
        byTarget.put(
                Path.of(target),
                Stream.concat(Stream.of(verb, target), Stream.of(more)).toList());
    }
}
