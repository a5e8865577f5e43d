package dev.reeve.driver.container;

import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.MountTable;
import dev.reeve.driver.common.SystemPaths;
import dev.reeve.host.shim.MountPlan;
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
import java.util.stream.Stream;

/**
 * What is mounted in a container. It may make device files, as in Docker, but no device cgroup holds it. So every file
 * system that it can write to is {@code nodev}, and each device that it may use is a mount of its own. {@link
 * TunAccess} has the one exception.
 */
final class OciMounts {
    private static final Path DEV = Path.of("/dev");
    private static final Set<Integer> DEVICE_TYPES = Set.of(0020000, 0060000);
    private static final int TTY_GROUP = 5;
    private static final int TYPE_BITS = 0170000;
    private static final int MAX_DEVICE_DEPTH = 4;

    private final Privileges privileges;
    private final TunAccess tun;
    private final Path stagingDirectory;
    private final List<MountPlan.Step> staging = new ArrayList<>();
    private final SortedMap<Path, Map<String, Object>> byTarget = new TreeMap<>();

    /** {@code stagingDirectory} is the run's own, and gets empty mount points. */
    OciMounts(Privileges privileges, TunAccess tun, Path stagingDirectory) {
        this.stagingDirectory = stagingDirectory;
        this.tun = tun;
        this.privileges = privileges;
    }

    TunAccess tun() {
        return tun;
    }

    /** What every container has, unless a later mount takes its place. */
    void addSystem(RunCgroups cgroups, boolean ownDev, boolean hasTtyGroup) throws IOException {
        add("/proc", "proc", "nosuid", "noexec", "nodev");
        add("/sys", "sysfs", "nosuid", "noexec", "nodev", privileges.privileged() ? "rw" : "ro");
        addCgroups(cgroups);
        add(
                "/dev/pts",
                "devpts",
                "nosuid",
                "noexec",
                "newinstance",
                "ptmxmode=0666",
                "mode=0620",
                "gid=" + (hasTtyGroup ? TTY_GROUP : 0));
        if (privileges.shared().contains("ipc")) {
            bind(DEV.resolve("shm"), "/dev/shm", false);
            if (Files.isDirectory(DEV.resolve("mqueue"))) {
                bind(DEV.resolve("mqueue"), "/dev/mqueue", false);
            }
        } else {
            add(
                    "/dev/shm",
                    "tmpfs",
                    "nosuid",
                    "noexec",
                    "nodev",
                    "mode=1777",
                    "size=" + privileges.shmSize().bytes());
            add("/dev/mqueue", "mqueue", "nosuid", "noexec", "nodev");
        }
        if (ownDev) {
            add(
                    "/dev",
                    "tmpfs",
                    "nosuid",
                    privileges.privileged() || tun == TunAccess.OWN_NODE ? "dev" : "nodev",
                    "mode=755",
                    "size=65536k");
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
                continue; // crun makes it
            }
            if (addDevices(Path.of(device.source()).toRealPath(), Path.of(device.target())) == 0) {
                throw new IOException(device.source() + " is not a device");
            }
        }
    }

    /** So that its programs can size themselves by its limits. */
    private void addCgroups(RunCgroups cgroups) {
        if (Files.exists(Path.of("/sys/fs/cgroup/cgroup.controllers"))) {
            add("/sys/fs/cgroup", "cgroup", "nosuid", "noexec", "nodev", privileges.privileged() ? "rw" : "ro");
        } else if (!cgroups.limiting().isEmpty()) {
            add("/sys/fs/cgroup", "tmpfs", "nosuid", "noexec", "nodev", "mode=755", "size=4k");
            cgroups.limiting()
                    .forEach((controller, cgroup) -> bind(cgroup.directory(), "/sys/fs/cgroup/" + controller, true));
        }
    }

    /** A device, or all in a directory. Returns how many there were. */
    private int addDevices(Path source, Path target) throws IOException {
        int count = 0;
        if (Files.isDirectory(source, LinkOption.NOFOLLOW_LINKS)) {
            boolean isOwn = byTarget.containsKey(target) && !target.equals(DEV);
            for (Path inner : isOwn || source.getNameCount() > MAX_DEVICE_DEPTH || !Files.isReadable(source)
                    ? List.<Path>of()
                    : Directories.list(source)) {
                count += addDevices(inner, target.resolve(inner.getFileName()));
            }
        } else if (DEVICE_TYPES.contains(
                        (Integer) Files.getAttribute(source, "unix:mode", LinkOption.NOFOLLOW_LINKS) & TYPE_BITS)
                && !target.toString().matches("/dev/(ptmx|console)")) {
            device(source, target);
            count++;
        }
        return count;
    }

    /** A device can be written to even so, but its file on the host cannot be changed. */
    private void device(Path source, Path target) {
        put(target.toString(), "bind", source.toString(), List.of("bind", "ro"));
    }

    /** crun would lift the restrictions of the mount that it comes from. */
    void bindOfHost(Path source, String target, boolean readOnly) {
        bind(source, target, readOnly, MountTable.restrictions(source));
    }

    void bind(Path source, String target, boolean readOnly) {
        bind(source, target, readOnly, List.of());
    }

    private void bind(Path source, String target, boolean readOnly, List<String> restrictions) {
        List<String> options = new ArrayList<>(List.of("rbind", "rslave"));
        options.addAll(restrictions);
        List<MountPlan.Kind> recursive = new ArrayList<>();
        if (readOnly) {
            options.add("ro");
            recursive.add(MountPlan.Kind.READ_ONLY);
        }
        if (!privileges.privileged() && !isHarmless(source)) {
            options.add("nodev");
            recursive.add(MountPlan.Kind.NODEV);
        }
        put(target, "bind", (Files.isDirectory(source) ? stage(source, recursive) : source).toString(), options);
    }

    /**
     * Has the shim copy a directory's mounts and restrict them all, for crun to bind that copy. crun's own {@code rro} and
     * {@code rnodev} are ignored before 1.4, and fail in a build for older kernel headers, such as conda-forge's.
     */
    private Path stage(Path source, List<MountPlan.Kind> restrictions) {
        Path copy = stagingDirectory.resolve("bind-" + staging.size());
        staging.add(new MountPlan.Step(MountPlan.Kind.BIND, source.toString(), copy, false));
        restrictions.forEach(kind -> staging.add(new MountPlan.Step(kind, "", copy, false)));
        return copy;
    }

    /** What the shim must mount before crun runs. */
    List<MountPlan.Step> staging() {
        return List.copyOf(staging);
    }

    private static boolean isHarmless(Path source) {
        return SystemPaths.DEVICES.stream().map(DEV::resolve).anyMatch(source::equals);
    }

    void tmpfs(Mount.Tmpfs mount) {
        add(
                mount.target(),
                "tmpfs",
                Stream.concat(Stream.of("nosuid", "noexec", "nodev"), mount.options().stream())
                        .toArray(String[]::new));
    }

    /** Those above before those below. */
    List<Map<String, Object>> list() {
        return List.copyOf(byTarget.values());
    }

    private void add(String target, String type, String... options) {
        put(target, type, type, List.of(options));
    }

    private void put(String target, String type, String source, List<String> options) {
        byTarget.put(
                Path.of(target), Map.of("destination", target, "type", type, "source", source, "options", options));
    }
}
