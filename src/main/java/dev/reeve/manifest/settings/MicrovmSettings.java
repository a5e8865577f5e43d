package dev.reeve.manifest.settings;

import dev.reeve.base.value.ByteSize;
import dev.reeve.base.value.Durations;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.spec.InstallSpec;
import dev.reeve.manifest.spec.Mount;
import dev.reeve.manifest.text.YamlFields;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The part of {@code agent.yaml} about microVMs.
 *
 * @param kernel a kernel's image or Debian package; null for the distribution's
 * @param modules the directory with that kernel's modules; null if it needs none
 * @param thinPool {@code GROUP/POOL}, for new disks of volumes; null for files
 * @param firecracker where to download it; null to use the host's
 * @param seccompFilter a filter for Firecracker; null for its built-in one
 */
public record MicrovmSettings(
        VmmChoice vmm,
        Emulation emulation,
        @Nullable Path kernel,
        @Nullable Path modules,
        Duration bootTimeout,
        Duration trialTimeout,
        ByteSize scratchSize,
        ByteSize volumeSize,
        @Nullable String thinPool,
        @Nullable InstallSpec firecracker,
        @Nullable Path seccompFilter) {
    private static final String RELEASE = "v1.16.1";
    private static final String RELEASE_URL = "https://github.com/firecracker-microvm/firecracker/releases/download/"
            + RELEASE + "/firecracker-" + RELEASE + "-x86_64.tgz";
    private static final String RELEASE_SHA256 = "382a02a869e4d6d5cb14c40577f9545e8458021ea8b0b2d3fc10ec14d9c242e6";

    public enum VmmChoice {
        AUTO,
        FIRECRACKER,
        QEMU,
        /** QEMU, without trying KVM. */
        EMULATION
    }

    /** What may run under QEMU's emulation, which is not a security boundary. */
    public enum Emulation {
        ACCEPTED,
        /** No service, but only the guest that Reeve starts to back up or convert a disk volume. */
        ONLY_FOR_VOLUMES,
        FORBIDDEN
    }

    static MicrovmSettings read(YamlFields fields) {
        YamlFields firecracker = fields.fields("firecracker");
        VmmChoice vmm = fields.get("vmm", text -> Values.keyword(text, VmmChoice.class), "auto");
        MicrovmSettings settings = new MicrovmSettings(
                vmm,
                fields.get("allow_emulation", Values::bool)
                        .map(allowed -> allowed ? Emulation.ACCEPTED : Emulation.FORBIDDEN)
                        .orElse(vmm == VmmChoice.EMULATION ? Emulation.ACCEPTED : Emulation.ONLY_FOR_VOLUMES),
                fields.get("kernel", AgentSettings::path).orElse(null),
                fields.get("modules", AgentSettings::path).orElse(null),
                fields.get("boot_timeout", Durations::parsePositive, "2m"),
                fields.get("trial_timeout", Durations::parsePositive, "10s"),
                fields.get("scratch_size", Mount.Volume::parseDiskSize, "16g"),
                fields.get("volume_size", Mount.Volume::parseDiskSize, "32g"),
                fields.get("thin_pool", MicrovmSettings::pool).orElse(null),
                install(firecracker),
                firecracker.get("seccomp_filter", AgentSettings::path).orElse(null));
        if (vmm == VmmChoice.EMULATION && settings.emulation == Emulation.FORBIDDEN) {
            fields.refuse("allow_emulation", "This leaves no VMM, since vmm is 'emulation'.");
        }
        if (fields.field("kernel").isEmpty()) {
            fields.refuse("modules", "This requires kernel.");
        }
        firecracker.rejectUnknown();
        fields.rejectUnknown();
        return settings;
    }

    private static String pool(String text) {
        return Values.matching(text, "\\w[\\w.+-]*/\\w[\\w.+-]*", "is not GROUP/POOL.");
    }

    private static @Nullable InstallSpec install(YamlFields firecracker) {
        String url = firecracker
                .get("url", text -> InstallSpec.parseUrl(text.strip()).toString())
                .orElse(RELEASE_URL);
        String sha256 = firecracker.get("sha256", MicrovmSettings::digest).orElse(RELEASE_SHA256);
        if (!firecracker.get("install", Values::bool).orElse(false)) {
            List.of("url", "sha256").forEach(key -> firecracker.refuse(key, "This requires 'install: true'."));
            return null;
        }
        Map<String, String> files = Map.of(InstallSpec.ANY, url);
        InstallSpec.Verification proof =
                new InstallSpec.Verification(Map.of(InstallSpec.ANY, sha256), null, null, null, null);
        String program = "firecracker-" + RELEASE + "-x86_64";
        return new InstallSpec(null, null, files, proof, null, program, ByteSize.parse("256m"), null);
    }

    private static String digest(String text) {
        String digest = Values.normalize(text);
        Values.require(digest.matches("[0-9a-f]{64}"), text, "is not a SHA-256 of 64 hexadecimal digits.");
        return digest;
    }
}
