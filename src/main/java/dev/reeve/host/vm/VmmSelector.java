package dev.reeve.host.vm;

import dev.reeve.base.download.DownloadEnvironment;
import dev.reeve.base.download.DownloadListener;
import dev.reeve.base.json.Json;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.Errno;
import dev.reeve.base.value.Sha256;
import dev.reeve.host.daemon.BuildDirectory;
import dev.reeve.host.install.InstalledPrograms;
import dev.reeve.host.install.Installer;
import dev.reeve.host.shim.HostCapabilities;
import dev.reeve.host.shim.ShimRequest;
import dev.reeve.host.tool.ToolFinder;
import dev.reeve.host.tool.UserNamespace;
import dev.reeve.manifest.settings.MicrovmSettings;
import dev.reeve.manifest.spec.InstallSpec;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Selects the best VMM that works on this host, by trial boots whose verdict is kept until a reboot. */
record VmmSelector(
        UserNamespace userNamespace,
        BuildDirectory build,
        MicrovmSettings settings,
        MicrovmDirectory directory,
        DownloadEnvironment downloads,
        DownloadListener listener) {
    /** A trial can time out on a busy host, so a verdict that refuses services expires quickly. */
    private static final Duration REFUSAL_LIFETIME = Duration.ofMinutes(1);

    /** Uses the stored verdict if it is still valid, unless {@code retry} is set. */
    MicrovmHost.Ready select(VmmCandidates candidates, EmulationPolicy emulation, GuestKernel kernel, boolean retry)
            throws IOException, InterruptedException {
        String fingerprint = candidates.fingerprint() + Sha256.of(kernel.toString());
        VmmVerdict verdict = VmmVerdict.read(directory.verdict())
                .filter(stored -> !retry && stored.fingerprint().equals(fingerprint))
                .orElse(null);
        if (verdict == null || (emulation.refuses(verdict.kind()) && refusalHasExpired())) {
            verdict = runTrials(candidates, kernel, fingerprint);
            Directories.replace(directory.verdict(), Json.write(verdict));
        }
        Hypervisor hypervisor = hypervisor(verdict.kind(), kernel, settings.bootTimeout());
        return new MicrovmHost.Ready(hypervisor, emulation.fallbackReason(verdict));
    }

    private boolean refusalHasExpired() throws IOException {
        Instant written = Files.getLastModifiedTime(directory.verdict()).toInstant();
        return written.plus(REFUSAL_LIFETIME).isBefore(Instant.now());
    }

    /** KVM can open and still hang, so only a boot proves it. The last candidate has no alternative and needs no trial. */
    private VmmVerdict runTrials(VmmCandidates candidates, GuestKernel kernel, String fingerprint)
            throws IOException, InterruptedException {
        List<Vmm.Kind> kinds = candidates.kinds();
        List<String> rejections = new ArrayList<>(candidates.rejections());
        for (Vmm.Kind kind : kinds.subList(0, kinds.size() - 1)) {
            Hypervisor hypervisor = hypervisor(kind, kernel, settings.trialTimeout());
            listener.note("trying " + kind.describe());
            try {
                hypervisor.runTool(List.of("release"), null, OutputStream.nullOutputStream(), directory);
                return new VmmVerdict(VmmVerdict.VERSION, fingerprint, kind, rejections);
            } catch (IOException failure) {
                rejections.add(Errno.explain(failure));
            }
        }
        return new VmmVerdict(VmmVerdict.VERSION, fingerprint, kinds.getLast(), rejections);
    }

    private Hypervisor hypervisor(Vmm.Kind kind, GuestKernel kernel, Duration bootTimeout)
            throws IOException, InterruptedException {
        Vmm vmm = switch (kind) {
            case FIRECRACKER -> firecracker();
            case KVM, EMULATION -> qemu(kind == Vmm.Kind.EMULATION);
        };
        return new Hypervisor(userNamespace, build, vmm, kernel, kernel.initramfs(build, vmm), bootTimeout);
    }

    private Qemu qemu(boolean emulated) throws IOException, InterruptedException {
        int version = Qemu.parseVersion(
                userNamespace.asAgentUser(Qemu.PROGRAM, "--version").run());
        List<String> clock = List.of(build.monitor().toString(), "clock");
        String kilohertz =
                emulated ? userNamespace.tool(clock, new ShimRequest()).run() : "0";
        return new Qemu(
                userNamespace.tools().realPath(Qemu.PROGRAM), emulated, version, Long.parseLong(kilohertz.strip()));
    }

    /** Downloads Firecracker if the settings ask for that. */
    private Firecracker firecracker() throws IOException, InterruptedException {
        InstallSpec install = settings.firecracker();
        if (install == null) {
            ToolFinder tools = userNamespace.tools();
            return new Firecracker(tools.realPath("firecracker"), tools.realPath("jailer"), settings.seccompFilter());
        }
        // It is kept apart from the programs of services, which are deleted when no service uses them.
        HostCapabilities capabilities = userNamespace.capabilities();
        InstalledPrograms programs =
                new InstalledPrograms(capabilities.programs().base().resolve("microvm"));
        InstallSpec.Pin pin = new Installer(programs, capabilities.home().cache())
                .install(install, Optional.empty(), downloads, false, listener);
        Path program = programs.program(install.withPin(pin));
        Path jailer = program.resolveSibling(install.program().replace("firecracker", "jailer"));
        return new Firecracker(program, jailer, settings.seccompFilter());
    }
}
