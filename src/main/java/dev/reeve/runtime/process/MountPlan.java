package dev.reeve.runtime.process;

import dev.reeve.linux.Folders;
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

/** Decides what a sandbox sees of the files. Of two steps for one path, the later one counts. */
final class MountPlan {
    static final Path SECRETS = Path.of("/run/secrets");
    private static final Path RUN = Path.of("/run");
    private static final Path DEV = Path.of("/dev");
    private static final Path PROC = Path.of("/proc");
    private static final List<Path> SCRATCH = List.of(Path.of("/tmp"), Path.of("/var/tmp"));
    private static final List<String> DEVICES = List.of("null", "zero", "full", "random", "urandom", "tty");
    private static final String CLOSED = "mode=755";
    private static final String OPEN = "mode=1777";

    /** Root needs no capability to write to these, and they steer the kernel. */
    private static final List<String> KERNEL_CONTROLS =
            List.of("sys", "sysrq-trigger", "irq", "bus", "fs", "acpi", "scsi");

    /** A read-only mount does not keep anyone from a socket, and behind these are daemons that run any command. */
    private static final List<String> WAYS_OUT = List.of(
            "/run/reeve",
            "/run/user",
            "/run/dbus",
            "/run/systemd/private",
            "/run/docker.sock",
            "/run/containerd",
            "/run/podman",
            "/run/libvirt",
            "/run/snapd.socket");

    enum Kind {
        /** Makes all below its target read-only. */
        FREEZE,
        /** Makes one mount read-only. */
        SEAL,
        /** Makes a path within a mount read-only. */
        PROTECT,
        BIND,
        /** A read-only bind. */
        VIEW,
        /** Gives the run's terminal a name. */
        TERMINAL,
        LINK,
        TMPFS,
        PROC,
        DEVPTS,
        MQUEUE
    }

    record Step(Kind kind, String source, Path target, boolean optional) {}

    private final SandboxSpec sandbox;
    private final boolean readOnly;
    private final Map<Path, Step> steps = new HashMap<>();

    MountPlan(SandboxSpec sandbox) throws IOException {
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
            SCRATCH.forEach(folder -> real(folder).ifPresent(found -> put(Kind.TMPFS, OPEN, found)));
            if (!sandbox.writable().contains(DEV.toString())) {
                replaceDevices();
            }
        }
        if ((readOnly || sandbox.has(Part.PRIVATE_IPC)) && Files.isDirectory(DEV.resolve("shm"))) {
            put(Kind.TMPFS, OPEN, DEV.resolve("shm"));
        }
        if (sandbox.has(Part.PRIVATE_IPC) && Files.isDirectory(DEV.resolve("mqueue"))) {
            put(Kind.MQUEUE, "", DEV.resolve("mqueue"));
        }
    }

    /** A read-only mount does not protect a disk either. */
    private void replaceDevices() {
        put(Kind.TMPFS, CLOSED, DEV);
        // Read-only still lets a device be written to, and keeps its owner from changing the host's file.
        DEVICES.stream().map(DEV::resolve).forEach(device -> putIfThere(Kind.VIEW, device));
        put(Kind.TERMINAL, "", DEV.resolve("console"));
        put(Kind.DEVPTS, "newinstance,ptmxmode=666,mode=620", DEV.resolve("pts"));
        Map.of("ptmx", "pts/ptmx", "fd", "/proc/self/fd", "stdin", "fd/0", "stdout", "fd/1", "stderr", "fd/2")
                .forEach((name, text) -> put(Kind.LINK, text, DEV.resolve(name)));
        putIfThere(Kind.VIEW, DEV.resolve("log"));
    }

    /** Keeps in sight a path of the host's that a private /tmp would cover. */
    void keep(Path path) {
        real(path)
                .filter(found -> readOnly && !steps.containsKey(found))
                .filter(found -> steps.values().stream()
                        .anyMatch(step -> step.source().equals(OPEN) && found.startsWith(step.target())))
                .ifPresent(found -> put(Kind.VIEW, found.toString(), found));
    }

    /** Where the host has no /run/secrets, the sandbox gets a /run of its own with all that the host's holds now. */
    void addSecrets(Path folder) throws IOException {
        if (!Files.isDirectory(SECRETS, LinkOption.NOFOLLOW_LINKS)) {
            put(Kind.TMPFS, CLOSED, RUN);
            for (Path entry : Folders.list(RUN)) {
                if (Files.isSymbolicLink(entry)) {
                    put(Kind.LINK, Files.readSymbolicLink(entry).toString(), entry);
                } else {
                    putIfThere(readOnly ? Kind.VIEW : Kind.BIND, entry);
                }
            }
        }
        put(Kind.VIEW, folder.toString(), SECRETS);
    }

    /** Hides these and the host's control sockets, and then opens what the user asked to write to. */
    void hide(List<Path> paths) throws IOException {
        for (Path path :
                Stream.concat(paths.stream(), WAYS_OUT.stream().map(Path::of)).toList()) {
            real(path).filter(found -> !isHidden(found)).ifPresent(found -> {
                boolean isFolder = Files.isDirectory(found);
                put(isFolder ? Kind.TMPFS : Kind.VIEW, isFolder ? CLOSED : "/dev/null", found);
            });
        }
        List<Path> writable = sandbox.writable().stream().map(Path::of).toList();
        for (Path path : writable) {
            // One below another is open already, and the service could have turned it into a link to anywhere.
            if (writable.stream().noneMatch(other -> !other.equals(path) && path.startsWith(other))) {
                open(path);
            }
        }
    }

    private boolean isHidden(Path path) {
        return steps.values().stream()
                .anyMatch(step ->
                        step.source().equals(CLOSED) && !step.target().equals(RUN) && path.startsWith(step.target()));
    }

    void open(Path path) throws IOException {
        Path found = path.toRealPath();
        if (!found.equals(RUN) || !steps.containsKey(RUN)) {
            put(Kind.BIND, found.toString(), found);
        }
    }

    void show(Path path) throws IOException {
        put(Kind.VIEW, path.toRealPath().toString(), path.toRealPath());
    }

    /** Outer paths first, so that what is said of an inner one counts. */
    List<Step> steps() {
        if (!sandbox.has(Part.PRIVATE_MOUNT)) {
            return List.of();
        }
        List<Step> ordered = new ArrayList<>(steps.values());
        ordered.sort(Comparator.<Step>comparingInt(step -> step.target().getNameCount())
                .thenComparing(Step::target));
        List<Step> seals = ordered.stream()
                .filter(step -> step.source().equals(CLOSED)
                        && (readOnly || !step.target().equals(RUN)))
                .map(step -> new Step(Kind.SEAL, "", step.target(), false))
                .toList();
        if (readOnly) {
            ordered.addFirst(new Step(Kind.FREEZE, "", Path.of("/"), false));
        }
        ordered.addAll(seals);
        return ordered;
    }

    private void put(Kind kind, String source, Path target) {
        steps.put(target, new Step(kind, source, target, false));
    }

    private void putIfThere(Kind kind, Path path) {
        steps.put(path, new Step(kind, path.toString(), path, true));
    }

    private static Optional<Path> real(Path path) {
        try {
            return Optional.of(path.toRealPath());
        } catch (IOException absentOrClosed) {
            return Optional.empty();
        }
    }
}
