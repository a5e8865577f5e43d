package dev.reeve.host.vm;

import dev.reeve.base.error.Objection;
import dev.reeve.manifest.settings.MicrovmSettings;
import java.nio.file.Path;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Decides whether services may run under QEMU's emulation, which is not a security boundary. */
record EmulationPolicy(MicrovmSettings settings, Path settingsFile) {
    boolean refuses(Vmm.Kind kind) {
        return kind == Vmm.Kind.EMULATION && settings.emulation() != MicrovmSettings.Emulation.ACCEPTED;
    }

    /** Returns the message for a VMM that services may not use. {@code cause} is why no better VMM is available. */
    Optional<Objection> refusal(Vmm.Kind kind, @Nullable String cause) {
        if (!refuses(kind)) {
            return Optional.empty();
        }
        return Optional.of(new Objection(
                "only emulation is available, which is not a security boundary, because " + cause,
                "give this machine working KVM and run `reeve doctor`, or accept emulation: put"
                        + " `microvm: {allow_emulation: true}` in " + settingsFile
                        + " and run `reeve agent stop`, which leaves services running"));
    }

    /** Returns why the host fell back on emulation. Null if it does not emulate, or if the settings ask for emulation. */
    @Nullable
    String fallbackReason(VmmVerdict verdict) {
        boolean fellBack =
                verdict.kind() == Vmm.Kind.EMULATION && settings.vmm() != MicrovmSettings.VmmChoice.EMULATION;
        return fellBack ? String.join(", and ", verdict.passedOver()) : null;
    }
}
