package dev.reeve.host.shim;

import dev.reeve.base.linux.Directories;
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
 * Decides what a sandbox sees of the files. What is said of a path holds for all below it of which nothing else is said,
 * and of two things said of one path, the later counts.
 */
public final class MountPlan {
    public static final Path SECRETS = Path.of("/run/secrets");
    private static final Path RUN = Path.of("/run");
    private static final Path DEV = Path.of("/dev");
    private static final Path PROC = Path.of("/proc");
    private static final List<Path> SCRATCH = List.of(Path.of("/tmp"), Path.of("/var/tmp"));
    private static final List<String> DEVICES = List.of("null", "zero", "full", "random", "urandom", "tty", "log");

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

    /** Each with the shim's word for it. */
    public enum Kind {
        /** Makes all below its target read-only. */
        FREEZE("freeze"),
        /** The same, but the host's later mounts below it still arrive. */
        READ_ONLY("readonly"),
        /** Makes one mount read-only. */
        SEAL("seal"),
        /** Makes a path within a mount read-only. */
        PROTECT("protect"),
        /** Hides a file or a directory, if it is there. */
        MASK("mask"),
        /** Makes the device files below its target unusable, but for those that later steps bind. */
        NODEV("nodev"),
        /** A character device, whose source is MAJOR:MINOR. */
        NODE("node"),
        /** Makes its target read-only, and the run's standard input. */
        INPUT("input"),
        BIND("bind"),
        /** A read-only bind. */
        VIEW("view"),
        /** Gives the run's terminal a name. */
        TERMINAL("terminal"),
        LINK("link"),
        /** An empty directory for the service to write to. */
        SCRATCH("tmpfs"),
        /** A directory that holds only what later steps put there, and is then sealed. */
        COVER("tmpfs"),
        /** A tmpfs in which devices and programs work. */
        JAIL("jail"),
        /** Its source is its options, which name the layers from the target. */
        OVERLAY("overlay"),
        PROC("proc"),
        DEVPTS("devpts"),
        MQUEUE("mqueue");

        final String word;

        Kind(String word) {
            this.word = word;
        }
    }

    public record Step(Kind kind, String source, Path target, boolean optional) {
        public static final Step NULL_INPUT = new Step(Kind.INPUT, "", Path.of("/dev/null"), false);
    }

    private final SandboxSpec sandbox;
    private final boolean readOnly;
    private final Map<Path, Step> steps = new HashMap<>();

    public MountPlan(SandboxSpec sandbox) {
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
            SCRATCH.forEach(directory -> real(directory).ifPresent(this::scratch));
            if (!sandbox.writable().contains(DEV.toString())) {
                replaceDevices();
            }
        }
        // In any mount namespace, because other services' secrets may be in the host's.
        real(DEV.resolve("shm")).ifPresent(this::scratch);
        if (sandbox.has(Part.PRIVATE_IPC) && Files.isDirectory(DEV.resolve("mqueue"))) {
            put(Kind.MQUEUE, "", DEV.resolve("mqueue"));
        }
    }

    /** A read-only mount does not protect a disk. It lets a device be written to, and keeps its file from being changed. */
    private void replaceDevices() {
        cover(DEV);
        DEVICES.stream().map(DEV::resolve).forEach(device -> putIfThere(Kind.VIEW, device));
        put(Kind.TERMINAL, "", DEV.resolve("console"));
        put(Kind.DEVPTS, "newinstance,ptmxmode=666,mode=620", DEV.resolve("pts"));
        Map.of("ptmx", "pts/ptmx", "fd", "/proc/self/fd", "stdin", "fd/0", "stdout", "fd/1", "stderr", "fd/2")
                .forEach((name, text) -> put(Kind.LINK, text, DEV.resolve(name)));
    }

    /** Hides these and the host's control sockets, and then opens what the user asked to write to. */
    public void hide(List<Path> paths) throws IOException {
        for (Path path :
                Stream.concat(paths.stream(), WAYS_OUT.stream().map(Path::of)).toList()) {
            real(path).filter(found -> !isUnder(Kind.COVER, found)).ifPresent(found -> {
                if (Files.isDirectory(found)) {
                    cover(found);
                } else {
                    put(Kind.VIEW, "/dev/null", found);
                }
            });
        }
        for (String path : sandbox.writable().stream().sorted().toList()) {
            // One below another is open already, and the service could have turned it into a link to anywhere.
            if (!isUnder(Kind.BIND, Path.of(path))) {
                open(Path.of(path));
            }
        }
    }

    public void open(Path path) throws IOException {
        put(Kind.BIND, path.toRealPath().toString(), path.toRealPath());
        keep(path);
    }

    public void show(Path path) throws IOException {
        put(Kind.VIEW, path.toRealPath().toString(), path.toRealPath());
    }

    /** Keeps in sight a path of the host's that a private /tmp would cover, or a link on the way to it. */
    public void keep(Path path) {
        real(path).ifPresent(found -> {
            if (isUnder(Kind.SCRATCH, found) && !steps.containsKey(found)) {
                put(Kind.VIEW, found.toString(), found);
            }
            Path named = path.normalize();
            if (isUnder(Kind.SCRATCH, named) && steps.keySet().stream().noneMatch(other -> other.startsWith(named))) {
                put(Kind.LINK, found.toString(), named);
            }
        });
    }

    /** Where the host has no /run/secrets, the sandbox gets a /run of its own with all that the host's holds now. */
    public void addSecrets(Path directory) throws IOException {
        if (!Files.isDirectory(SECRETS, LinkOption.NOFOLLOW_LINKS)) {
            boolean writable = !readOnly || isUnder(Kind.BIND, RUN);
            put(writable ? Kind.SCRATCH : Kind.COVER, "mode=755", RUN);
            for (Path entry : Directories.list(RUN)) {
                if (Files.isSymbolicLink(entry)) {
                    put(Kind.LINK, Files.readSymbolicLink(entry).toString(), entry);
                } else if (!steps.containsKey(entry)) {
                    putIfThere(writable ? Kind.BIND : Kind.VIEW, entry);
                }
            }
        }
        put(Kind.VIEW, directory.toString(), SECRETS);
    }

    public List<Step> steps() {
        if (!sandbox.has(Part.PRIVATE_MOUNT)) {
            return List.of();
        }
        List<Step> ordered = new ArrayList<>(steps.values());
        ordered.sort(Comparator.comparing(Step::target));
        ordered.addAll(ordered.stream()
                .filter(step -> step.kind() == Kind.COVER)
                .map(step -> new Step(Kind.SEAL, "", step.target(), false))
                .toList());
        if (readOnly) {
            ordered.addFirst(new Step(Kind.FREEZE, "", Path.of("/"), false));
        }
        return ordered;
    }

    /** Whether the step that decides about this path is of that kind. */
    private boolean isUnder(Kind kind, Path path) {
        Step step = steps.get(path);
        return step != null ? step.kind() == kind : path.getParent() != null && isUnder(kind, path.getParent());
    }

    private void scratch(Path directory) {
        put(Kind.SCRATCH, "mode=1777", directory);
    }

    private void cover(Path directory) {
        put(Kind.COVER, "mode=755", directory);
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
