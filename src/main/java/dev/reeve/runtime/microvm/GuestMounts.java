package dev.reeve.runtime.microvm;

import static java.util.Objects.requireNonNull;

import dev.reeve.disk.Ext4;
import dev.reeve.download.Watcher;
import dev.reeve.linux.Folders;
import dev.reeve.linux.Self;
import dev.reeve.linux.Trees;
import dev.reeve.manifest.spec.Mount;
import dev.reeve.realm.Realm;
import dev.reeve.runtime.shim.MountPlan;
import dev.reeve.runtime.shim.Stage;
import dev.reeve.runtime.tenant.Stores;
import dev.reeve.runtime.tenant.SystemPaths;
import dev.reeve.runtime.tenant.Tenant;
import dev.reeve.vm.Gate;
import dev.reeve.vm.Hardware;
import dev.reeve.vm.Machines;
import dev.reeve.vm.Script;
import dev.reeve.volume.VolumeAccess;
import dev.reeve.volume.Volumes;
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

    private final Realm realm;
    private final Stores stores;
    private final Tenant tenant;
    private final Hardware hardware;
    private final Gate gate;
    private final Path layer;
    private final boolean isNew;
    private final SortedMap<Path, List<Object>> byTarget = new TreeMap<>();
    private final Map<String, String> devicesOfVolumes = new HashMap<>();
    private final List<MachineNote.Attachment> attachments = new ArrayList<>();

    GuestMounts(Realm realm, Stores stores, Tenant tenant, Hardware hardware, Gate gate)
            throws IOException, InterruptedException {
        this.realm = realm;
        this.stores = stores;
        this.tenant = tenant;
        this.hardware = hardware;
        this.gate = gate;
        this.layer = stores.tenancies().layerOf(tenant.stage(), tenant.root());
        this.isNew = Files.notExists(layer.resolve("scratch"));
    }

    /** The scratch disk lasts as long as a container's writable layer would. */
    void addRoot(Machines machines, Script setup) throws IOException, InterruptedException {
        Folders.createPrivate(layer);
        Trees.remove(copies());
        if (isNew) {
            machines.makeScratchDisk(layer.resolve("scratch"));
        }
        Path image = stores.images().disk(requireNonNull(tenant.container().pin()), Watcher.NONE);
        setup.add("root", hardware.addDisk(image, false), hardware.addDisk(layer.resolve("scratch"), true));
        SystemPaths.LINKS.forEach((name, text) -> put("link", "/dev/" + name, text));
        put("file", SystemPaths.DOCKER_MARKER, 0, 0, 0755, access(false), new byte[0]);
        if (Files.isDirectory(tenant.root().resolve("etc"), LinkOption.NOFOLLOW_LINKS)
                && tenant.container().allMounts().stream()
                        .noneMatch(mount -> mount.target().equals("/etc"))) {
            put("link", "/etc/mtab", "/proc/mounts");
        }
        put("mount", "/dev/pts", "devpts", "nosuid,noexec,ptmxmode=666,mode=620,gid=5");
        put(
                "mount",
                "/dev/shm",
                "tmpfs",
                FENCED + ",mode=1777,size="
                        + tenant.container().privileges().shmSize().bytes());
        put("mount", "/dev/mqueue", "mqueue", FENCED);
        put("mount", "/sys/fs/cgroup", "cgroup2", FENCED);
        if (!tenant.stage().spec().provisions().secrets().isEmpty()) {
            put("mount", MountPlan.SECRETS.toString(), "tmpfs", FENCED + ",mode=755");
        }
    }

    /** A volume that does not last is only the image's own folder, on the scratch disk. */
    void addDeclared(Predicate<Mount.Volume> lasts) throws IOException, InterruptedException {
        for (Mount mount : tenant.container().allMounts()) {
            switch (mount) {
                case Mount.Tmpfs tmpfs ->
                    put("mount", tmpfs.target(), "tmpfs", FENCED + "," + String.join(",", tmpfs.options()));
                case Mount.Bind bind -> copy(Tenant.sourceOf(bind), bind.target());
                case Mount.Volume volume when lasts.test(volume) -> attach(volume);
                case Mount.Volume volume -> put("keep", volume.target());
            }
        }
    }

    void addFiles(List<Tenant.Given> files) {
        for (Tenant.Given file : files) {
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
    void addTo(Script setup) {
        byTarget.values().forEach(setup::addAll);
    }

    List<MachineNote.Attachment> attachments() {
        return attachments;
    }

    /** One disk serves for all of the places where the service has a volume. */
    private void attach(Mount.Volume volume) throws IOException, InterruptedException {
        Stage stage = tenant.stage();
        String name = Volumes.nameOf(stage.id(), volume);
        boolean writable = tenant.container().allMounts().stream()
                .anyMatch(mount -> mount instanceof Mount.Volume other
                        && !other.readOnly()
                        && Volumes.nameOf(stage.id(), other).equals(name));
        String device = devicesOfVolumes.get(name);
        if (device == null) {
            VolumeAccess.Holder holder = new VolumeAccess.Holder(
                    stage.note().name(),
                    (stage.note().isOneOff() ? "a one-off copy of " : "")
                            + stage.id().project() + "/" + stage.id().name(),
                    writable,
                    gate.folder().toString(),
                    volume.target());
            Path disk = stores.access()
                    .attach(
                            stage.id(),
                            volume,
                            holder,
                            isNew,
                            () -> stores.images()
                                    .folderIn(requireNonNull(tenant.container().pin()), volume.target()));
            device = hardware.addDisk(disk, writable);
            devicesOfVolumes.put(name, device);
        }
        put("disk", volume.target(), device, ".", access(!volume.readOnly()));
        attachments.add(new MachineNote.Attachment(name, volume.target(), device, volume.readOnly()));
    }

    private void copy(Path source, String target) throws IOException, InterruptedException {
        boolean isFolder = Files.isDirectory(source);
        if (!isFolder && !Files.isRegularFile(source)) {
            throw new IOException(source + " is neither a file nor a folder, so it cannot be copied into a microVM");
        }
        if (!isFolder && Files.size(source) <= MAX_BYTES_IN_MEMORY) {
            int mode = (Integer) Files.getAttribute(source, "unix:mode") & 07777;
            put(
                    "file",
                    target,
                    owner(source, "unix:uid", Self.uid()),
                    owner(source, "unix:gid", Self.gid()),
                    mode,
                    access(false),
                    Files.readAllBytes(source));
            return;
        }
        Path place = Files.createDirectories(copies().resolve(Integer.toString(byTarget.size())));
        Path folder = isFolder ? source : Files.createDirectory(place.resolve("folder"));
        if (!isFolder) {
            realm.asRoot(
                            "cp",
                            "-p",
                            "--reflink=auto",
                            "--",
                            source.toString(),
                            folder.resolve("file").toString())
                    .run();
        }
        new Ext4(realm).ofFolder(folder, place.resolve("disk"));
        Trees.remove(place.resolve("folder"));
        put("disk", target, hardware.addDisk(place.resolve("disk"), false), isFolder ? "." : "file", access(false));
    }

    /** As a plain user's container would see it. */
    private static int owner(Path file, String attribute, int agent) throws IOException {
        int id = (Integer) Files.getAttribute(file, attribute);
        return !Realm.isRootless() ? id : id == agent ? 0 : NOBODY;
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
