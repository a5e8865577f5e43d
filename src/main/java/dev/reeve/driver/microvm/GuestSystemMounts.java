package dev.reeve.driver.microvm;

import static java.util.Objects.requireNonNull;

import dev.reeve.driver.common.SystemPaths;
import dev.reeve.host.shim.MountPlan;
import dev.reeve.host.shim.MountPlan.Kind;
import dev.reeve.manifest.spec.ContainerSpec;
import dev.reeve.manifest.spec.Mount;
import dev.reeve.manifest.spec.Privileges;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** The mounts that give the service in a guest the /dev, /proc and /sys of a container. The guest's init keeps the real ones. */
final class GuestSystemMounts {
    private static final Path DEV = Path.of("/dev");

    private final ContainerSpec container;
    private final List<MountPlan.Step> steps = new ArrayList<>();

    private GuestSystemMounts(ContainerSpec container) {
        this.container = container;
    }

    static List<MountPlan.Step> of(ContainerSpec container, boolean terminal) {
        GuestSystemMounts view = new GuestSystemMounts(container);
        boolean privileged = container.privileges().privileged();
        if (!privileged) {
            view.add(Kind.NODEV, "", "/");
            view.addDev();
        }
        if (terminal) {
            view.add(Kind.TERMINAL, "", "/dev/console");
        }
        view.add(Kind.PROC, "", "/proc");
        view.add(
                privileged ? Kind.BIND : Kind.VIEW,
                GuestCommand.CGROUP.toString(),
                requireNonNull(GuestCommand.CGROUP.getParent()).toString());
        if (!privileged) {
            view.add(Kind.SEAL, "", "/sys");
            SystemPaths.READ_ONLY.forEach(
                    path -> view.steps.add(new MountPlan.Step(Kind.PROTECT, "", Path.of(path), true)));
            SystemPaths.MASKED.forEach(path -> view.add(Kind.MASK, "", path));
        }
        return view.steps;
    }

    /** If so, the guest has the driver, and an unprivileged service can make no other device. */
    static boolean usesTun(Privileges privileges) {
        return privileges.has("NET_ADMIN") || !privileges.devices().isEmpty();
    }

    private void addDev() {
        Privileges privileges = container.privileges();
        add(usesTun(privileges) ? Kind.JAIL : Kind.SCRATCH, "mode=755,size=65536k", "/dev");
        SystemPaths.DEVICES.forEach(name -> add(Kind.VIEW, "/dev/" + name, "/dev/" + name));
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
        steps.add(new MountPlan.Step(kind, source, Path.of(target), false));
    }
}
