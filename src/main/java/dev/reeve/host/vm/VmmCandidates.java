package dev.reeve.host.vm;

import dev.reeve.base.error.Objection;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.value.Sha256;
import dev.reeve.host.tool.ToolFinder;
import dev.reeve.manifest.settings.MicrovmSettings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** The VMMs that the settings allow and the host has, best first. Only a trial boot shows whether one works. */
record VmmCandidates(MicrovmSettings settings, ToolFinder tools, Path kvmDevice, boolean rootless) {
    List<Vmm.Kind> kinds() {
        return allowed().filter(kind -> whyUnavailable(kind).isEmpty()).toList();
    }

    /** Returns why each of the other allowed VMMs is unavailable. */
    List<String> rejections() {
        Stream<String> reasons = allowed().flatMap(kind -> whyUnavailable(kind).stream());
        return reasons.distinct().toList();
    }

    /** Returns the cause and the remedy if there is no candidate. */
    Optional<Objection> problem() {
        if (!kinds().isEmpty()) {
            return Optional.empty();
        }
        String remedy = settings.vmm() == MicrovmSettings.VmmChoice.AUTO && mayEmulate()
                ? "install the package qemu-system-x86, or with KVM and as root set microvm.firecracker.install in agent.yaml"
                : "fix that, or change microvm.vmm or microvm.allow_emulation in agent.yaml";
        return Optional.of(new Objection("no VMM can be used: " + String.join(", and ", rejections()), remedy));
    }

    /** Returns a value that changes whenever the result of an earlier trial may no longer be valid. */
    String fingerprint() throws IOException {
        StringBuilder text = new StringBuilder(CurrentProcess.bootId() + kinds() + settings);
        for (String name : List.of("firecracker", "jailer", Qemu.PROGRAM)) {
            Optional<String> program = tools.find(name);
            text.append(program.isEmpty() ? "" : program.get() + Files.getLastModifiedTime(Path.of(program.get())));
        }
        return Sha256.of(text.toString());
    }

    private Stream<Vmm.Kind> allowed() {
        Stream<Vmm.Kind> chosen = switch (settings.vmm()) {
            case AUTO -> Stream.of(Vmm.Kind.values());
            case FIRECRACKER -> Stream.of(Vmm.Kind.FIRECRACKER);
            case QEMU -> Stream.of(Vmm.Kind.KVM, Vmm.Kind.EMULATION);
            case EMULATION -> Stream.of(Vmm.Kind.EMULATION);
        };
        return chosen.filter(kind -> kind != Vmm.Kind.EMULATION || mayEmulate());
    }

    private boolean mayEmulate() {
        return settings.emulation() != MicrovmSettings.Emulation.FORBIDDEN;
    }

    private Optional<String> whyUnavailable(Vmm.Kind kind) {
        if (kind != Vmm.Kind.EMULATION && !(Files.isReadable(kvmDevice) && Files.isWritable(kvmDevice))) {
            return Optional.of(
                    kvmDevice + (Files.exists(kvmDevice) ? " is not accessible to this user" : " does not exist"));
        }
        if (kind == Vmm.Kind.FIRECRACKER && rootless) {
            return Optional.of("Firecracker's jailer needs root");
        }
        List<String> programs = kind != Vmm.Kind.FIRECRACKER
                ? List.of(Qemu.PROGRAM)
                : settings.firecracker() == null ? List.of("firecracker", "jailer") : List.of();
        return programs.stream()
                .filter(name -> tools.find(name).isEmpty())
                .findFirst()
                .map(name -> name + " is not in the agent's PATH");
    }
}
