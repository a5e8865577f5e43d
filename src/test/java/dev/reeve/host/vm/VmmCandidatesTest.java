package dev.reeve.host.vm;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.host.tool.ToolFinder;
import dev.reeve.host.vm.Vmm.Kind;
import dev.reeve.manifest.FakeHost;
import dev.reeve.manifest.settings.AgentSettings;
import dev.reeve.manifest.settings.MicrovmSettings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class VmmCandidatesTest {
    @TempDir
    Path directory;

    private static MicrovmSettings settings(String keys) throws IOException {
        FakeHost host = new FakeHost().file("agent.yaml", ("microvm: {" + keys + "}").getBytes(UTF_8));
        return AgentSettings.read(Path.of("/shop/agent.yaml"), host).microvm();
    }

    /** The host has these files, of which {@code kvm} replaces the device. */
    private VmmCandidates candidates(String keys, boolean rootless, String... files) throws IOException {
        for (String file : files) {
            Files.setAttribute(Files.writeString(directory.resolve(file), ""), "unix:mode", 0755);
        }
        return new VmmCandidates(
                settings(keys), new ToolFinder(Map.of(), directory.toString()), directory.resolve("kvm"), rootless);
    }

    @ParameterizedTest
    @CsvSource({
        "'', FIRECRACKER KVM EMULATION",
        "vmm: firecracker, FIRECRACKER",
        "vmm: qemu, KVM EMULATION",
        "vmm: emulation, EMULATION",
        "allow_emulation: false, FIRECRACKER KVM"
    })
    void theSettingsNarrowTheCandidates(String keys, String expected) throws IOException {
        VmmCandidates candidates = candidates(keys, false, "kvm", "firecracker", "jailer", Qemu.PROGRAM);

        assertThat(candidates.kinds().stream().map(Kind::name).collect(joining(" ")))
                .isEqualTo(expected);
        assertThat(candidates.problem()).isEmpty();
    }

    @Test
    void withoutKvmOnlyEmulationRemainsAndTheReasonIsGivenOnce() throws IOException {
        VmmCandidates candidates = candidates("", false, "firecracker", "jailer", Qemu.PROGRAM);

        assertThat(candidates.kinds()).containsExactly(Kind.EMULATION);
        assertThat(candidates.rejections()).containsExactly(directory.resolve("kvm") + " does not exist");
    }

    @Test
    void firecrackerNeedsRootAndEitherItsProgramsOrADownload() throws IOException {
        assertThat(candidates("", false, "kvm", "firecracker")
                        .problem()
                        .orElseThrow()
                        .toString())
                .contains("jailer is not in the agent's PATH", "install the package qemu-system-x86");
        assertThat(candidates("firecracker: {install: true}", false).kinds()).containsExactly(Kind.FIRECRACKER);
        assertThat(candidates("vmm: firecracker", true, "jailer")
                        .problem()
                        .orElseThrow()
                        .toString())
                .contains("jailer needs root", "change microvm.vmm");
    }

    @Test
    void anUpgradeOrANewSettingInvalidatesTheVerdict() throws IOException {
        VmmCandidates candidates = candidates("", false, "kvm", Qemu.PROGRAM);
        String before = candidates.fingerprint();

        assertThat(candidates("", false).fingerprint()).isEqualTo(before);
        assertThat(candidates("trial_timeout: 1m", false).fingerprint()).isNotEqualTo(before);
        Files.setLastModifiedTime(directory.resolve(Qemu.PROGRAM), FileTime.fromMillis(0));
        assertThat(candidates.fingerprint()).isNotEqualTo(before);
    }

    @Test
    void servicesAreEmulatedOnlyIfTheSettingsSaySo() throws IOException {
        Path file = Path.of("/etc/reeve/agent.yaml");
        EmulationPolicy byDefault = new EmulationPolicy(settings(""), file);
        EmulationPolicy allowed = new EmulationPolicy(settings("allow_emulation: true"), file);
        EmulationPolicy chosen = new EmulationPolicy(settings("vmm: emulation"), file);
        VmmVerdict verdict = new VmmVerdict(1, "", Kind.EMULATION, List.of("one hung", "another crashed"));

        assertThat(byDefault.refusal(Kind.KVM, null)).isEmpty();
        assertThat(byDefault.refusal(Kind.EMULATION, "KVM hung").orElseThrow().toString())
                .contains("because KVM hung;", file.toString());
        assertThat(allowed.refuses(Kind.EMULATION)).isFalse();
        assertThat(allowed.fallbackReason(verdict)).isEqualTo("one hung, and another crashed");
        assertThat(chosen.refuses(Kind.EMULATION)).isFalse();
        assertThat(chosen.fallbackReason(verdict)).isNull();
    }
}
