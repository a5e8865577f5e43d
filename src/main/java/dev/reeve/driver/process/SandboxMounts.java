package dev.reeve.driver.process;

import dev.reeve.base.linux.Directories;
import dev.reeve.driver.RunContext;
import dev.reeve.host.shim.MountStep;
import dev.reeve.host.shim.MountStep.Kind;
import dev.reeve.manifest.spec.SandboxSpec;
import dev.reeve.manifest.spec.SandboxSpec.Part;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Plans the file system that a sandbox sees. The rule for a path applies to everything below it that has no more
 * specific rule. A later rule for the same path replaces the earlier one.
 */
final class SandboxMounts {
    private static final Path RUN = Path.of("/run");
    private static final Path DEV = Path.of("/dev");
    private static final Path PROC = Path.of("/proc");
    private static final List<Path> TEMPORARY = List.of(Path.of("/tmp"), Path.of("/var/tmp"));
    private static final List<String> DEVICES = List.of("null", "zero", "full", "random", "urandom", "tty", "log");

    /** These control the kernel, and root can write to them without any capability. */
    private static final List<String> KERNEL_CONTROLS =
            List.of("sys", "sysrq-trigger", "irq", "bus", "fs", "acpi", "scsi");

    /** A read-only mount does not block sockets, and the daemons behind these can run arbitrary commands. */
    private static final List<String> CONTROL_SOCKETS = List.of(
            "/run/reeve",
            "/run/user",
            "/run/dbus",
            "/run/systemd/private",
            "/run/docker.sock",
            "/run/containerd",
            "/run/podman",
            "/run/libvirt",
            "/run/snapd.socket");

    private final SandboxSpec sandbox;
    private final boolean readOnly;
    private final Map<Path, MountStep> steps = new HashMap<>();

    SandboxMounts(SandboxSpec sandbox) {
        this.sandbox = sandbox;
        readOnly = sandbox.has(Part.READ_ONLY);
        if (sandbox.has(Part.PRIVATE_PID)) {
            put(Kind.PROC, "", PROC);
            KERNEL_CONTROLS.stream()
                    .map(PROC::resolve)
                    .filter(control -> readOnly && Files.exists(control))
                    .forEach(control -> put(Kind.PROTECT, "", control));
        }
        if (readOnly) {
            TEMPORARY.forEach(directory -> real(directory).ifPresent(this::tmpfs));
            if (!sandbox.writable().contains(DEV.toString())) {
                replaceDevices();
            }
        }
        // Always private, because the host's /dev/shm may contain the secrets of other services.
        real(DEV.resolve("shm")).ifPresent(this::tmpfs);
        if (sandbox.has(Part.PRIVATE_IPC) && Files.isDirectory(DEV.resolve("mqueue"))) {
            put(Kind.MQUEUE, "", DEV.resolve("mqueue"));
        }
    }

    /** A device on a read-only mount is still writable, so the sandbox gets a /dev with only harmless devices. */
    private void replaceDevices() {
        cover(DEV);
        DEVICES.stream().map(DEV::resolve).forEach(device -> putIfExists(Kind.BIND_READ_ONLY, device));
        put(Kind.TERMINAL, "", DEV.resolve("console"));
        put(Kind.DEVPTS, "newinstance,ptmxmode=666,mode=620", DEV.resolve("pts"));
        Map.of("ptmx", "pts/ptmx", "fd", "/proc/self/fd", "stdin", "fd/0", "stdout", "fd/1", "stderr", "fd/2")
                .forEach((name, text) -> put(Kind.LINK, text, DEV.resolve(name)));
    }

    /** Hides these paths and the host's control sockets, and then binds the paths that the user declared writable. */
    void hide(List<Path> paths) throws IOException {
        for (Path path : Stream.concat(paths.stream(), CONTROL_SOCKETS.stream().map(Path::of))
                .toList()) {
            real(path).filter(found -> !isUnder(Kind.COVER, found)).ifPresent(found -> {
                if (Files.isDirectory(found)) {
                    cover(found);
                } else {
                    put(Kind.BIND_READ_ONLY, "/dev/null", found);
                }
            });
        }
        for (String path : sandbox.writable().stream().sorted().toList()) {
            // A nested path is already writable, and the service could have replaced it with a link to anywhere.
            if (!isUnder(Kind.BIND, Path.of(path))) {
                bindWritable(Path.of(path));
            }
        }
    }

    void bindWritable(Path path) throws IOException {
        put(Kind.BIND, path.toRealPath().toString(), path.toRealPath());
        keepVisible(path);
    }

    void bindReadOnly(Path path) throws IOException {
        put(Kind.BIND_READ_ONLY, path.toRealPath().toString(), path.toRealPath());
    }

    /** Keeps a host path visible when a private /tmp would hide it, or hide a link that leads to it. */
    void keepVisible(Path path) {
        real(path).ifPresent(found -> {
            if (isUnder(Kind.TMPFS, found) && !steps.containsKey(found)) {
                put(Kind.BIND_READ_ONLY, found.toString(), found);
            }
            Path named = path.normalize();
            if (isUnder(Kind.TMPFS, named) && steps.keySet().stream().noneMatch(other -> other.startsWith(named))) {
                put(Kind.LINK, found.toString(), named);
            }
        });
    }

    /** If the host has no /run/secrets, the sandbox gets a new /run that contains the host's current entries. */
    void addSecrets(Path directory) throws IOException {
        if (!Files.isDirectory(RunContext.SECRETS, LinkOption.NOFOLLOW_LINKS)) {
            boolean writable = !readOnly || isUnder(Kind.BIND, RUN);
            put(writable ? Kind.TMPFS : Kind.COVER, "mode=755", RUN);
            for (Path entry : Directories.list(RUN)) {
                if (Files.isSymbolicLink(entry)) {
                    put(Kind.LINK, Files.readSymbolicLink(entry).toString(), entry);
                } else if (!steps.containsKey(entry)) {
                    putIfExists(writable ? Kind.BIND : Kind.BIND_READ_ONLY, entry);
                }
            }
        }
        put(Kind.BIND_READ_ONLY, directory.toString(), RunContext.SECRETS);
    }

    List<MountStep> steps() {
        if (!sandbox.has(Part.PRIVATE_MOUNT)) {
            return List.of();
        }
        List<MountStep> ordered = new ArrayList<>(steps.values());
        ordered.sort(Comparator.comparing(MountStep::target));
        ordered.addAll(ordered.stream()
                .filter(step -> step.kind() == Kind.COVER)
                .map(step -> new MountStep(Kind.SEAL, "", step.target()))
                .toList());
        if (readOnly) {
            ordered.addFirst(new MountStep(Kind.FREEZE, "", Path.of("/")));
        }
        return ordered;
    }

    /** Returns true if the nearest step at or above this path is of the given kind. */
    private boolean isUnder(Kind kind, Path path) {
        MountStep step = steps.get(path);
        return step != null ? step.kind() == kind : path.getParent() != null && isUnder(kind, path.getParent());
    }

    private void tmpfs(Path directory) {
        put(Kind.TMPFS, "mode=1777", directory);
    }

    private void cover(Path directory) {
        put(Kind.COVER, "mode=755", directory);
    }

    private void put(Kind kind, String source, Path target) {
        steps.put(target, new MountStep(kind, source, target));
    }

    private void putIfExists(Kind kind, Path path) {
        steps.put(path, new MountStep(kind, path.toString(), path, true));
    }

    private static Optional<Path> real(Path path) {
        try {
            return Optional.of(path.toRealPath());
        } catch (IOException inaccessible) {
            return Optional.empty();
        }
    }
}
