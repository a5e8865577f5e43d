package dev.reeve.driver.container;

import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.MountTable;
import dev.reeve.driver.common.SystemPaths;
import dev.reeve.host.shim.MountStep;
import dev.reeve.host.shim.RunCgroups;
import dev.reeve.manifest.spec.Mount;
import dev.reeve.manifest.spec.Privileges;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;

/**
 * Collects the mounts of a container. As in Docker it may create device files, but it has no device cgroup. Every
 * writable file system is therefore {@code nodev}, and each permitted device is a separate mount. {@link TunAccess}
 * describes the one exception.
 */
final class OciMounts {
    private static final String RESTRICTED = "nosuid,noexec,nodev";
    private static final Path DEV = Path.of("/dev");
    private static final Set<Integer> DEVICE_TYPES = Set.of(0020000, 0060000);
    private static final int DIRECTORY = 0040000;
    private static final int TTY_GROUP = 5;
    private static final int TYPE_BITS = 0170000;
    private static final int MAX_DEVICE_DEPTH = 4;

    private final Privileges privileges;
    private final TunAccess tun;
    private final Path stagingDirectory;
    private final List<MountStep> staging = new ArrayList<>();
    private final SortedMap<Path, Map<String, Object>> byTarget = new TreeMap<>();

    /** {@code stagingDirectory} is the run's directory, in which the shim creates empty mount points. */
    OciMounts(Privileges privileges, TunAccess tun, Path stagingDirectory) {
        this.stagingDirectory = stagingDirectory;
        this.tun = tun;
        this.privileges = privileges;
    }

    static boolean hasCgroupV2() {
        return Files.exists(Path.of("/sys/fs/cgroup/cgroup.controllers"));
    }

    TunAccess tun() {
        return tun;
    }

    /** Adds the mounts that every container has. A later mount with the same target replaces one of these. */
    void addSystem(RunCgroups cgroups, boolean ownDev, boolean hasTtyGroup) throws IOException {
        add("/proc", "proc", RESTRICTED);
        add("/sys", "sysfs", RESTRICTED + (privileges.privileged() ? ",rw" : ",ro"));
        addCgroups(cgroups);
        int ttyGroup = hasTtyGroup ? TTY_GROUP : 0;
        add("/dev/pts", "devpts", "nosuid,noexec,newinstance,ptmxmode=0666,mode=0620,gid=" + ttyGroup);
        if (privileges.shared().contains("ipc")) {
            bind(DEV.resolve("shm"), "/dev/shm", false);
            if (Files.isDirectory(DEV.resolve("mqueue"))) {
                bind(DEV.resolve("mqueue"), "/dev/mqueue", false);
            }
        } else {
            long shmBytes = privileges.shmSize().bytes();
            add("/dev/shm", "tmpfs", RESTRICTED + ",mode=1777,size=" + shmBytes);
            add("/dev/mqueue", "mqueue", RESTRICTED);
        }
        if (ownDev) {
            String devices = privileges.privileged() || tun == TunAccess.OWN_NODE ? "dev" : "nodev";
            add("/dev", "tmpfs", "nosuid," + devices + ",mode=755,size=65536k");
            SystemPaths.DEVICES.forEach(name -> device(DEV.resolve(name), DEV.resolve(name)));
            if (privileges.privileged()) {
                addDevices(DEV, DEV);
            }
        }
        if (tun == TunAccess.HOST_NODE) {
            device(Path.of(Privileges.Device.TUN.source()), Path.of(Privileges.Device.TUN.target()));
        }
        for (Privileges.Device device : privileges.devices()) {
            if (tun == TunAccess.OWN_NODE && device.equals(Privileges.Device.TUN)) {
                continue; // crun creates it
            }
            if (addDevices(Path.of(device.source()).toRealPath(), Path.of(device.target())) == 0) {
                throw new IOException(device.source() + " is not a device");
            }
        }
    }

    /** Mounts the run's cgroups, so that its programs can read their limits. */
    private void addCgroups(RunCgroups cgroups) {
        if (hasCgroupV2()) {
            add("/sys/fs/cgroup", "cgroup", RESTRICTED + (privileges.privileged() ? ",rw" : ",ro"));
        } else if (!cgroups.limiting().isEmpty()) {
            add("/sys/fs/cgroup", "tmpfs", RESTRICTED + ",mode=755,size=4k");
            cgroups.limiting()
                    .forEach((controller, cgroup) -> bind(cgroup.directory(), "/sys/fs/cgroup/" + controller, true));
        }
    }

    /** Adds a device, or all devices in a directory. Returns how many were added. */
    private int addDevices(Path source, Path target) throws IOException {
        int type = (Integer) Files.getAttribute(source, "unix:mode", LinkOption.NOFOLLOW_LINKS) & TYPE_BITS;
        if (DEVICE_TYPES.contains(type) && !target.toString().matches("/dev/(ptmx|console)")) {
            device(source, target);
            return 1;
        }
        int count = 0;
        boolean alreadyMounted = byTarget.containsKey(target) && !target.equals(DEV);
        boolean tooDeep = source.getNameCount() > MAX_DEVICE_DEPTH;
        if (type == DIRECTORY && !alreadyMounted && !tooDeep && Files.isReadable(source)) {
            for (Path inner : Directories.list(source)) {
                count += addDevices(inner, target.resolve(inner.getFileName()));
            }
        }
        return count;
    }

    /** A read-only bind leaves the device writable, but protects the owner and mode of the host's file. */
    private void device(Path source, Path target) {
        put(target.toString(), "bind", source.toString(), List.of("bind", "ro"));
    }

    /** Repeats the restrictions of the source's mount, which crun would otherwise remove. */
    void bindHostPath(Path source, String target, boolean readOnly) {
        bind(source, target, readOnly, MountTable.restrictions(source));
    }

    void bind(Path source, String target, boolean readOnly) {
        bind(source, target, readOnly, List.of());
    }

    private void bind(Path source, String target, boolean readOnly, List<String> restrictions) {
        List<String> options = new ArrayList<>(List.of("rbind", "rslave"));
        options.addAll(restrictions);
        List<MountStep.Kind> recursive = new ArrayList<>();
        if (readOnly) {
            options.add("ro");
            recursive.add(MountStep.Kind.READ_ONLY);
        }
        boolean harmless = SystemPaths.DEVICES.stream().map(DEV::resolve).anyMatch(source::equals);
        if (!privileges.privileged() && !harmless) {
            options.add("nodev");
            recursive.add(MountStep.Kind.NODEV);
        }
        put(target, "bind", (Files.isDirectory(source) ? stage(source, recursive) : source).toString(), options);
    }

    /**
     * Has the shim copy a directory's mount tree and restrict every mount in it, and returns the copy for crun to bind.
     * crun ignores {@code rro} and {@code rnodev} before 1.4, and builds made with older kernel headers reject them.
     */
    private Path stage(Path source, List<MountStep.Kind> restrictions) {
        Path copy = stagingDirectory.resolve("bind-" + staging.size());
        staging.add(new MountStep(MountStep.Kind.BIND, source.toString(), copy));
        restrictions.forEach(kind -> staging.add(new MountStep(kind, "", copy)));
        return copy;
    }

    /** Returns the mounts that the shim must make before it runs crun. */
    List<MountStep> staging() {
        return List.copyOf(staging);
    }

    void tmpfs(Mount.Tmpfs mount) {
        List<String> options = new ArrayList<>(List.of(RESTRICTED.split(",", -1)));
        options.addAll(mount.options());
        put(mount.target(), "tmpfs", "tmpfs", options);
    }

    /** Returns the mounts, with parents before their children. */
    List<Map<String, Object>> list() {
        return List.copyOf(byTarget.values());
    }

    private void add(String target, String type, String options) {
        put(target, type, type, List.of(options.split(",", -1)));
    }

    private void put(String target, String type, String source, List<String> options) {
        byTarget.put(
                Path.of(target), Map.of("destination", target, "type", type, "source", source, "options", options));
    }
}
