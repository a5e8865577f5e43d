package dev.reeve.driver.microvm;

import dev.reeve.driver.common.SystemPaths;
import dev.reeve.host.shim.MountStep;
import dev.reeve.host.shim.MountStep.Kind;
import dev.reeve.manifest.spec.ContainerSpec;
import dev.reeve.manifest.spec.Mount;
import dev.reeve.manifest.spec.Privileges;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Gives the service in a guest the same /dev, /proc and /sys as a container. The guest's init keeps the real ones. */
final class GuestSystemMounts {
    private static final Path DEV = Path.of("/dev");

    private final List<MountStep> steps = new ArrayList<>();

    private GuestSystemMounts() {}

    static List<MountStep> of(ContainerSpec container, boolean terminal) {
        GuestSystemMounts mounts = new GuestSystemMounts();
        boolean privileged = container.privileges().privileged();
        if (!privileged) {
            mounts.add(Kind.NODEV, "", "/");
            mounts.addDev(container);
        }
        if (terminal) {
            mounts.add(Kind.TERMINAL, "", "/dev/console");
        }
        mounts.add(Kind.PROC, "", "/proc");
        mounts.add(privileged ? Kind.BIND : Kind.BIND_READ_ONLY, GuestCommand.CGROUP.toString(), "/sys/fs/cgroup");
        if (!privileged) {
            mounts.add(Kind.SEAL, "", "/sys");
            SystemPaths.READ_ONLY.forEach(
                    path -> mounts.steps.add(new MountStep(Kind.PROTECT, "", Path.of(path), true)));
            SystemPaths.MASKED.forEach(path -> mounts.add(Kind.MASK, "", path));
        }
        return mounts.steps;
    }

    /** If true, the guest loads the tun driver, and an unprivileged service can create that device and no other. */
    static boolean usesTun(Privileges privileges) {
        return privileges.has("NET_ADMIN") || !privileges.devices().isEmpty();
    }

    private void addDev(ContainerSpec container) {
        Privileges privileges = container.privileges();
        add(usesTun(privileges) ? Kind.JAIL : Kind.TMPFS, "mode=755,size=65536k", "/dev");
        SystemPaths.DEVICES.forEach(name -> add(Kind.BIND_READ_ONLY, "/dev/" + name, "/dev/" + name));
        SystemPaths.LINKS.forEach((name, text) -> add(Kind.LINK, text, "/dev/" + name));
        add(Kind.LINK, "pts/ptmx", "/dev/ptmx");
        if (usesTun(privileges) && (!privileges.devices().isEmpty() || !privileges.has("MKNOD"))) {
            add(Kind.NODE, SystemPaths.TUN_MAJOR + ":" + SystemPaths.TUN_MINOR, Privileges.Device.TUN.target());
        }
        Stream.of(
                        Stream.of("/dev/pts", "/dev/shm", "/dev/mqueue"),
                        container.allMounts().stream().map(Mount::target),
                        container.configs().stream().map(ContainerSpec.Config::target))
                .flatMap(targets -> targets.map(Path::of))
                .filter(target -> target.startsWith(DEV) && !target.equals(DEV))
                .distinct()
                .sorted()
                .forEach(target -> add(Kind.BIND, target.toString(), target.toString()));
    }

    private void add(Kind kind, String source, String target) {
        steps.add(new MountStep(kind, source, Path.of(target)));
    }
}
