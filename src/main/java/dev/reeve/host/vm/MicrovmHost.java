package dev.reeve.host.vm;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.reeve.base.download.DownloadEnvironment;
import dev.reeve.base.download.DownloadListener;
import dev.reeve.base.error.Objection;
import dev.reeve.base.error.ObjectionException;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.FileTrees;
import dev.reeve.base.value.ByteSize;
import dev.reeve.host.daemon.BuildDirectory;
import dev.reeve.host.shim.ShimRequest;
import dev.reeve.host.tool.HostTool;
import dev.reeve.host.tool.ToolFinder;
import dev.reeve.host.tool.UserNamespace;
import dev.reeve.manifest.settings.AgentSettings;
import dev.reeve.manifest.settings.MicrovmSettings;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The entry point for running microVMs. It prepares the kernel and selects the VMM on first use, and remembers both. */
public final class MicrovmHost {
    /** {@code fallback} is the reason for falling back on emulation, or null. */
    public record Ready(Hypervisor hypervisor, @Nullable String fallback) {}

    /** The result of a successful trial boot. */
    public record Trial(Ready ready, String kernelRelease, Duration took) {}

    private final UserNamespace userNamespace;
    private final BuildDirectory build;
    private final AgentSettings settings;
    private final MicrovmDirectory directory;
    private final VmmCandidates candidates;
    private final EmulationPolicy emulation;
    private final ReentrantLock selecting = new ReentrantLock();
    private volatile @Nullable Ready ready;
    private volatile Vmm.@Nullable Kind latestKind;

    public MicrovmHost(UserNamespace userNamespace, BuildDirectory build, AgentSettings settings) {
        this(userNamespace, build, settings, userNamespace.home().state().resolve("microvm"));
    }

    private MicrovmHost(UserNamespace userNamespace, BuildDirectory build, AgentSettings settings, Path path) {
        this.userNamespace = userNamespace;
        this.build = build;
        this.settings = settings;
        directory = new MicrovmDirectory(path, settings().scratchSize());
        candidates =
                new VmmCandidates(settings(), userNamespace.tools(), Path.of("/dev/kvm"), UserNamespace.isRootless());
        emulation = new EmulationPolicy(settings(), userNamespace.home().agentSettings());
    }

    public MicrovmSettings settings() {
        return settings.microvm();
    }

    /** Cleans up after earlier agents, and reads which VMM they selected. */
    public void recover() throws IOException {
        directory.cleanUp();
        latestKind = VmmVerdict.read(directory.verdict()).map(VmmVerdict::kind).orElse(null);
    }

    /** Returns the cause and the remedy if no service can run in a microVM. It runs no program. */
    public Optional<Objection> objection() {
        return missingRequirement().or(this::onlyEmulation);
    }

    /** Like {@link #objection}, but also reports a host on which the latest trial boots left only emulation. */
    public Optional<Objection> knownObjection() throws IOException {
        Optional<Objection> problem = objection();
        if (problem.isPresent()) {
            return problem;
        }
        String host = candidates.fingerprint();
        return VmmVerdict.read(directory.verdict())
                .filter(verdict -> verdict.fingerprint().startsWith(host))
                .flatMap(verdict -> emulation.refusal(verdict.kind(), emulation.fallbackReason(verdict)));
    }

    private Optional<Objection> missingRequirement() {
        if (!CurrentProcess.architecture().equals("amd64")) {
            return Optional.of(
                    new Objection("Reeve's microVMs need an x86-64 machine", "run the service as a container"));
        }
        if (Files.notExists(build.guestInit())) {
            String cause = "this Reeve was built without a static C library, which a guest's init needs";
            return Optional.of(new Objection(cause, "install that, and build again"));
        }
        ToolFinder tools = userNamespace.tools();
        return candidates.problem().or(() -> tools.objectionTo("mke2fs")).or(() -> tools.objectionTo("debugfs"));
    }

    private Optional<Objection> onlyEmulation() {
        return emulation.refusal(candidates.kinds().getFirst(), String.join(", and ", candidates.rejections()));
    }

    /** Returns the host memory that one VMM needs. Until one has been selected, it assumes the largest candidate. */
    public ByteSize overhead() {
        List<Vmm.Kind> kinds = latestKind != null ? List.of(latestKind) : candidates.kinds();
        return (kinds.isEmpty() ? Vmm.Kind.EMULATION : kinds.getLast()).overhead();
    }

    /** Returns the hypervisor for services. {@code refresh} checks for a newer kernel, through the caller's proxy. */
    public Ready ready(boolean refresh, Map<String, String> callerEnvironment, DownloadListener listener)
            throws IOException, InterruptedException {
        Ready known = ready;
        if (!refresh && isUsable(known)) {
            return requireNonNull(known);
        }
        if (missingRequirement().isEmpty()) {
            throwIfRefused(onlyEmulation()); // before a kernel is downloaded for nothing
        }
        return accept(select(refresh, false, downloads().forCaller(callerEnvironment), listener));
    }

    public Ready ready(boolean refresh) throws IOException, InterruptedException {
        return ready(refresh, Map.of(), DownloadListener.NONE);
    }

    /** Selects the VMM again and boots a guest. It leaves no files behind if Reeve has no state directory yet. */
    public Trial runTrial() throws IOException, InterruptedException {
        if (Files.exists(userNamespace.home().state())) {
            return trialBoot();
        }
        Path temporary = Files.createTempDirectory("reeve-trial-");
        try {
            return new MicrovmHost(userNamespace, build, settings, temporary).trialBoot();
        } finally {
            FileTrees.remove(temporary);
        }
    }

    private Trial trialBoot() throws IOException, InterruptedException {
        Ready selected = accept(select(false, true, downloads(), DownloadListener.NONE));
        long began = CurrentProcess.monotonicMillis();
        ByteArrayOutputStream release = new ByteArrayOutputStream();
        selected.hypervisor().runTool(List.of("release"), null, release, directory);
        Duration took = Duration.ofMillis(CurrentProcess.monotonicMillis() - began);
        return new Trial(selected, release.toString(UTF_8).strip(), took);
    }

    /** Has a guest write a disk's files as a tar archive. The guest may modify the disk to replay its journal. */
    public void pack(Path disk, OutputStream tar) throws IOException, InterruptedException {
        forVolumes().runTool(List.of("pack", Hypervisor.TOOL_DISK), disk, tar, directory);
    }

    /** Has a guest mount and unmount a disk, which replays its journal. */
    public void replay(Path disk) throws IOException, InterruptedException {
        forVolumes().runTool(List.of("release"), disk, OutputStream.nullOutputStream(), directory);
    }

    /** These guests run no service's code, so they may be emulated unless the settings forbid that. */
    private Hypervisor forVolumes() throws IOException, InterruptedException {
        Ready known = ready;
        boolean usable = known != null && known.hypervisor().filesExist();
        return (usable ? requireNonNull(known) : select(false, false, downloads(), DownloadListener.NONE)).hypervisor();
    }

    /** Returns the host-side request that runs {@code command} in a running guest. */
    public ShimRequest enter(MonitorSocket monitor, ShimRequest command) throws IOException {
        return monitor.enter(userNamespace, build, command);
    }

    /** Prepares one of the init's tools to run in a running guest. Error messages call it {@code name}. */
    public HostTool toolIn(MonitorSocket monitor, String name, String... arguments) throws IOException {
        return new HostTool(userNamespace.capabilities(), name, enter(monitor, tool(List.of(arguments))));
    }

    /** Returns the guest-side request for a tool that is built into the guest's init. */
    static ShimRequest tool(List<String> arguments) {
        List<String> command =
                Stream.concat(Stream.of("/proc/self/exe"), arguments.stream()).toList();
        return new ShimRequest().running(command, "/").contained().stoppedByHangUp();
    }

    public void createScratchDisk(Path target) throws IOException, InterruptedException {
        directory.createScratchDisk(userNamespace, target);
    }

    private Ready select(boolean refresh, boolean retry, DownloadEnvironment downloads, DownloadListener listener)
            throws IOException, InterruptedException {
        selecting.lockInterruptibly();
        try {
            Ready known = ready;
            if (!refresh && !retry && isUsable(known)) {
                return requireNonNull(known);
            }
            Optional<Objection> missing = missingRequirement();
            if (missing.isPresent()) {
                throw new ObjectionException(missing.get());
            }
            KernelProvider kernels = new KernelProvider(userNamespace, settings(), downloads, directory.kernels());
            GuestKernel kernel = directory.withTemporary(temporary -> kernels.obtain(refresh, temporary, listener));
            Ready selected = new VmmSelector(userNamespace, build, settings(), directory, downloads, listener)
                    .select(candidates, emulation, kernel, retry);
            ready = selected;
            latestKind = selected.hypervisor().kind();
            return selected;
        } finally {
            selecting.unlock();
        }
    }

    private boolean isUsable(@Nullable Ready known) {
        return known != null
                && known.hypervisor().filesExist()
                && !emulation.refuses(known.hypervisor().kind());
    }

    private Ready accept(Ready selected) throws EmulationRefusedException {
        throwIfRefused(emulation.refusal(selected.hypervisor().kind(), selected.fallback()));
        return selected;
    }

    private static void throwIfRefused(Optional<Objection> refusal) throws EmulationRefusedException {
        if (refusal.isPresent()) {
            throw new EmulationRefusedException(refusal.get());
        }
    }

    private DownloadEnvironment downloads() {
        return DownloadEnvironment.ofAgent(settings.proxy());
    }
}
