package dev.reeve.host.vm;

import dev.reeve.base.download.DownloadEnvironment;
import dev.reeve.base.download.DownloadListener;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.host.daemon.BuildDirectory;
import dev.reeve.host.install.InstalledPrograms;
import dev.reeve.host.install.Installer;
import dev.reeve.host.shim.ShimRequest;
import dev.reeve.host.tool.UserNamespace;
import dev.reeve.manifest.AgentSettings;
import dev.reeve.manifest.MicrovmSettings;
import dev.reeve.manifest.spec.InstallSpec;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The VMMs that the settings allow and the host has, the best first. Only a boot tells whether one works. */
record VmmCandidates(UserNamespace userNamespace, BuildDirectory build, AgentSettings settings) {
    private static final Path KVM = Path.of("/dev/kvm");
    private static final Pattern VERSION = Pattern.compile("version (\\d{1,3})\\.(\\d{1,2})");

    /** Why no microVM can run, with the remedy. It runs no program. */
    Optional<String> objection() {
        if (!CurrentProcess.architecture().equals("amd64")) {
            return Optional.of("Reeve's microVMs need an x86-64 machine; run the service as a container");
        }
        if (Files.notExists(build.guestInit())) {
            return Optional.of(
                    "this Reeve was built without a static C library, which a guest's init needs; install that, and build again");
        }
        return kinds().isEmpty()
                ? Optional.of("no VMM can be used: " + String.join(", and ", absences()) + "; " + remedy())
                : Stream.of("mke2fs", "debugfs")
                        .flatMap(tool -> userNamespace.tools().objectionTo(tool).stream())
                        .findFirst();
    }

    List<Vmm.Kind> kinds() {
        return allowed().filter(kind -> absence(kind).isEmpty()).toList();
    }

    /** Why each of the others is out of the question. */
    List<String> absences() {
        return allowed().flatMap(kind -> absence(kind).stream()).distinct().toList();
    }

    String remedy() {
        return settings.microvm().vmm() == MicrovmSettings.Choice.AUTO && mayEmulate()
                ? "install the package qemu-system-x86, or with KVM and as root set microvm.firecracker.install in agent.yaml"
                : "mend that, or change microvm.vmm or microvm.allow_emulation in agent.yaml";
    }

    private Stream<Vmm.Kind> allowed() {
        Stream<Vmm.Kind> chosen = switch (settings.microvm().vmm()) {
            case AUTO -> Stream.of(Vmm.Kind.values());
            case FIRECRACKER -> Stream.of(Vmm.Kind.FIRECRACKER);
            case QEMU -> Stream.of(Vmm.Kind.KVM, Vmm.Kind.EMULATION);
            case EMULATION -> Stream.of(Vmm.Kind.EMULATION);
        };
        return chosen.filter(kind -> kind != Vmm.Kind.EMULATION || mayEmulate());
    }

    private boolean mayEmulate() {
        return settings.microvm().emulation() != MicrovmSettings.Emulation.FORBIDDEN;
    }

    private Optional<String> absence(Vmm.Kind kind) {
        if (kind != Vmm.Kind.EMULATION && !(Files.isReadable(KVM) && Files.isWritable(KVM))) {
            return Optional.of(KVM + (Files.exists(KVM) ? " is closed to this user" : " is not there"));
        }
        if (kind == Vmm.Kind.FIRECRACKER && UserNamespace.isRootless()) {
            return Optional.of("Firecracker's jailer needs root");
        }
        List<String> programs = kind != Vmm.Kind.FIRECRACKER
                ? List.of(Qemu.PROGRAM)
                : settings.microvm().firecracker() == null ? List.of("firecracker", "jailer") : List.of();
        return programs.stream()
                .filter(name -> userNamespace.tools().find(name).isEmpty())
                .findFirst()
                .map(name -> name + " is not in the agent's PATH");
    }

    /** Firecracker is fetched if the settings say so. */
    Vmm get(Vmm.Kind kind, DownloadEnvironment downloads, DownloadListener listener)
            throws IOException, InterruptedException {
        if (kind != Vmm.Kind.FIRECRACKER) {
            Matcher version = VERSION.matcher(
                    userNamespace.plainly(Qemu.PROGRAM, "--version").run());
            if (!version.find()) {
                throw new IOException(Qemu.PROGRAM + " does not tell its version");
            }
            boolean emulated = kind == Vmm.Kind.EMULATION;
            return new Qemu(
                    program(Qemu.PROGRAM),
                    emulated,
                    Integer.parseInt(version.group(1)) * 100 + Integer.parseInt(version.group(2)),
                    emulated
                            ? Long.parseLong(userNamespace
                                    .chore(List.of(build.monitor().toString(), "clock"), new ShimRequest())
                                    .run()
                                    .strip())
                            : 0);
        }
        InstallSpec install = settings.microvm().firecracker();
        if (install == null) {
            return new Firecracker(
                    program("firecracker"),
                    program("jailer"),
                    settings.microvm().seccompFilter());
        }
        // Apart from services' programs, which go when no service has them.
        InstalledPrograms programs = new InstalledPrograms(
                userNamespace.facilities().programs().base().resolve("microvm"));
        InstallSpec.Pin pin = new Installer(
                        programs, userNamespace.facilities().home().cache())
                .install(install, Optional.empty(), downloads, false, listener);
        Path program = programs.program(install.at(pin));
        return new Firecracker(
                program,
                program.resolveSibling(install.program().replace("firecracker", "jailer")),
                settings.microvm().seccompFilter());
    }

    /** Differs whenever an earlier trial may no longer hold. */
    String fingerprint() throws IOException {
        StringBuilder text = new StringBuilder(CurrentProcess.bootId() + kinds() + settings.microvm());
        for (String name : List.of("firecracker", "jailer", Qemu.PROGRAM)) {
            Optional<String> program = userNamespace.tools().find(name);
            text.append(program.isEmpty() ? "" : program.get() + Files.getLastModifiedTime(Path.of(program.get())));
        }
        return text.toString();
    }

    private Path program(String name) throws IOException {
        return Path.of(userNamespace.tools().command(name).getFirst()).toRealPath();
    }
}
