package dev.reeve.host.vm;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.reeve.base.download.DownloadEnvironment;
import dev.reeve.base.download.DownloadListener;
import dev.reeve.base.json.Json;
import dev.reeve.base.json.StoredJson;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.Errno;
import dev.reeve.base.linux.FileTrees;
import dev.reeve.base.value.ByteSize;
import dev.reeve.base.value.Sha256;
import dev.reeve.host.daemon.BuildDirectory;
import dev.reeve.host.disk.Ext4;
import dev.reeve.host.shim.LaunchRecord;
import dev.reeve.host.shim.ShimRequest;
import dev.reeve.host.tool.UserNamespace;
import dev.reeve.manifest.AgentSettings;
import dev.reeve.manifest.MicrovmSettings;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** This host's means to run microVMs. They are found when first needed, and a trial's verdict holds until a reboot. */
public final class MicrovmHost {
    /** Where {@link #pack} has its disk. */
    static final String DISK = "/disk";

    private static final String BLANK = "blank-";
    private static final int VERSION = 1;

    /** A trial can miss its deadline on a busy machine, so a verdict that refuses services is soon tried again. */
    private static final Duration REFUSAL_LIFETIME = Duration.ofMinutes(1);

    /** {@code fingerprint} is the host's followed by the kernel's. {@code passedOver} says why no better VMM was taken. */
    private record Verdict(int version, String fingerprint, Vmm.Kind kind, List<String> passedOver) {}

    /** {@code fallback} says why it has fallen back on emulation, and is null if it has not. */
    public record Ready(Hypervisor hypervisor, @Nullable String fallback) {}

    /** What a trial boot showed. */
    public record Proof(Ready ready, String kernelRelease, Duration took) {}

    private interface Work<T> {
        T in(Path scratch) throws IOException, InterruptedException;
    }

    private final UserNamespace userNamespace;
    private final BuildDirectory build;
    private final AgentSettings settings;
    private final Path directory;
    private final ReentrantLock choosing = new ReentrantLock();
    private volatile @Nullable Ready ready;
    private volatile Vmm.@Nullable Kind latest;

    public MicrovmHost(UserNamespace userNamespace, BuildDirectory build, AgentSettings settings) {
        this(
                userNamespace,
                build,
                settings,
                userNamespace.facilities().home().state().resolve("microvm"));
    }

    private MicrovmHost(UserNamespace userNamespace, BuildDirectory build, AgentSettings settings, Path directory) {
        this.userNamespace = userNamespace;
        this.build = build;
        this.settings = settings;
        this.directory = directory;
    }

    public MicrovmSettings settings() {
        return settings.microvm();
    }

    /** Why no microVM can run, with the remedy. Quick enough for every start. */
    public Optional<String> objection() {
        VmmCandidates candidates = candidates();
        return candidates
                .objection()
                .or(() -> isRefused(candidates.kinds().getFirst())
                        ? Optional.of(refusal(String.join(", and ", candidates.absences())))
                        : Optional.empty());
    }

    /** As {@link #objection}, and also if the latest trial boots on this host left only emulation. It boots nothing. */
    public Optional<String> knownObjection() throws IOException {
        Optional<String> objection = objection();
        if (objection.isPresent()) {
            return objection;
        }
        String host = Sha256.of(candidates().fingerprint());
        return storedVerdict()
                .filter(verdict ->
                        isRefused(verdict.kind()) && verdict.fingerprint().startsWith(host))
                .map(verdict -> refusal(String.join(", and ", verdict.passedOver())));
    }

    private boolean isRefused(Vmm.Kind kind) {
        return kind == Vmm.Kind.EMULATION && settings().emulation() != MicrovmSettings.Emulation.ACCEPTED;
    }

    private String refusal(@Nullable String cause) {
        return "only emulation is left, which is not a security boundary, because " + cause
                + "; give this machine working KVM and run `reeve doctor`, or accept emulation: put"
                + " `microvm: {allow_emulation: true}` in "
                + userNamespace.facilities().home().etc().resolve("agent.yaml")
                + " and run `reeve agent stop`, which leaves services running";
    }

    /** What each needs of the host's memory beside its own and its page tables. Until a VMM has ever been chosen, the most that one could. */
    public ByteSize overhead() {
        List<Vmm.Kind> kinds = latest != null ? List.of(latest) : candidates().kinds();
        return (kinds.isEmpty() ? Vmm.Kind.EMULATION : kinds.getLast()).overhead();
    }

    /**
     * Gets the kernel and chooses the VMM for services, unless that is done. With {@code refresh}, it looks for a newer
     * kernel. It fails if only emulation is left and the settings do not accept that.
     */
    public Ready ready(boolean refresh, Map<String, String> callersVariables, DownloadListener listener)
            throws IOException, InterruptedException {
        Ready known = ready;
        if (!refresh && isUsable(known)) {
            return requireNonNull(known);
        }
        refuseIfOnlyEmulation();
        return accepted(choose(refresh, false, downloads().forCaller(callersVariables), listener));
    }

    /** The same where no command's proxy applies. */
    public Ready ready(boolean refresh, DownloadListener listener) throws IOException, InterruptedException {
        return ready(refresh, Map.of(), listener);
    }

    private DownloadEnvironment downloads() {
        return DownloadEnvironment.ofAgent(settings.proxy());
    }

    /** Without KVM, the refusal needs no kernel and no trial. */
    private void refuseIfOnlyEmulation() throws EmulationRefusedException {
        Optional<String> objection = objection();
        if (objection.isPresent() && candidates().objection().isEmpty()) {
            throw new EmulationRefusedException(objection.get());
        }
    }

    private boolean isUsable(@Nullable Ready known) {
        return known != null
                && known.hypervisor().isWhole()
                && !isRefused(known.hypervisor().kind());
    }

    private Ready accepted(Ready chosen) throws IOException {
        if (isRefused(chosen.hypervisor().kind())) {
            throw new EmulationRefusedException(refusal(chosen.fallback()));
        }
        return chosen;
    }

    /** For Reeve's own guest, which runs no service's code, and so may be emulated unless the settings forbid that. */
    private Hypervisor forVolumes() throws IOException, InterruptedException {
        Ready known = ready;
        return (known != null && known.hypervisor().isWhole()
                        ? known
                        : choose(false, false, downloads(), DownloadListener.NONE))
                .hypervisor();
    }

    /** Chooses afresh, and boots a machine. Where Reeve has no state yet, it leaves none. */
    public Proof prove() throws IOException, InterruptedException {
        if (Files.exists(userNamespace.facilities().home().state())) {
            return proveHere();
        }
        Path passing = Files.createTempDirectory("reeve-trial-");
        try {
            return new MicrovmHost(userNamespace, build, settings, passing).proveHere();
        } finally {
            FileTrees.remove(passing);
        }
    }

    private Proof proveHere() throws IOException, InterruptedException {
        Ready chosen = accepted(choose(false, true, downloads(), DownloadListener.NONE));
        long began = CurrentProcess.monotonicMillis();
        return new Proof(
                chosen, trial(chosen.hypervisor()), Duration.ofMillis(CurrentProcess.monotonicMillis() - began));
    }

    /** Writes a disk's files as a tar archive. A guest reads it, and may write to it to replay its journal. */
    public void pack(Path disk, OutputStream tar) throws IOException, InterruptedException {
        Hypervisor hypervisor = forVolumes();
        inScratch(scratch -> {
            hypervisor.runTool(List.of("pack", DISK), disk, tar, scratch);
            return true;
        });
    }

    /** Has a guest mount a disk and unmount it, which finishes what its last writer left in its journal. */
    public void replay(Path disk) throws IOException, InterruptedException {
        Hypervisor hypervisor = forVolumes();
        inScratch(scratch -> {
            hypervisor.runTool(List.of("release"), disk, OutputStream.nullOutputStream(), scratch);
            return true;
        });
    }

    /** A request for the host's shim, whose command stands in for {@code command} in a guest that runs. */
    public ShimRequest enter(MonitorSocket gate, ShimRequest command) throws IOException {
        return gate.enter(userNamespace, build, command);
    }

    /** One of the init's own, as a command in a guest. */
    public static ShimRequest tool(List<String> arguments) {
        return new ShimRequest()
                .running(
                        Stream.concat(Stream.of(MonitorSocket.INIT), arguments.stream())
                                .toList(),
                        "/")
                .contained()
                .hungUpOn();
    }

    /** A disk for a machine to write to, as a copy of one that is made once, which is quicker than making another. */
    public void makeScratchDisk(Path target) throws IOException, InterruptedException {
        Path blank = blank();
        if (Files.notExists(blank)) {
            inScratch(scratch -> {
                new Ext4(userNamespace)
                        .empty(scratch.resolve("blank"), settings().scratchSize());
                return Files.move(scratch.resolve("blank"), blank, StandardCopyOption.ATOMIC_MOVE);
            });
        }
        Path draft = target.resolveSibling(target.getFileName() + ".new");
        userNamespace
                .plainly("cp", "--preserve=mode", "--reflink=auto", "--", blank.toString(), draft.toString())
                .run();
        Directories.sync(draft);
        Files.move(draft, target, StandardCopyOption.ATOMIC_MOVE);
    }

    private Path blank() {
        return directory.resolve(BLANK + settings().scratchSize());
    }

    /** Removes what earlier agents left unfinished or made for another scratch size, and recalls their choice. */
    public void recover() throws IOException {
        FileTrees.remove(directory.resolve("drafts"));
        for (Path file : Directories.list(directory)) {
            if (file.getFileName().toString().startsWith(BLANK) && !file.equals(blank())) {
                Files.delete(file);
            }
        }
        latest = storedVerdict().map(Verdict::kind).orElse(null);
    }

    /** One that this build cannot read keeps no agent from starting: trial boots give another. */
    private Optional<Verdict> storedVerdict() {
        try {
            return StoredJson.read(directory.resolve("verdict.json"), VERSION, Verdict.class);
        } catch (IOException unreadable) {
            return Optional.empty();
        }
    }

    private Ready choose(boolean refresh, boolean afresh, DownloadEnvironment downloads, DownloadListener listener)
            throws IOException, InterruptedException {
        choosing.lockInterruptibly();
        try {
            Ready known = ready;
            if (!refresh && !afresh && isUsable(known)) {
                return requireNonNull(known);
            }
            Optional<String> objection = candidates().objection();
            if (objection.isPresent()) {
                throw new IOException(objection.get());
            }
            GuestKernel kernel = inScratch(
                    scratch -> new KernelProvider(userNamespace, settings, downloads, directory.resolve("kernels"))
                            .obtain(refresh, scratch, listener));
            String fingerprint = Sha256.of(candidates().fingerprint()) + Sha256.of(kernel.toString());
            Path file = directory.resolve("verdict.json");
            Verdict verdict = storedVerdict()
                    .filter(stored -> !afresh && stored.fingerprint().equals(fingerprint))
                    .orElse(null);
            if (verdict == null || (isRefused(verdict.kind()) && isOlderThan(file, REFUSAL_LIFETIME))) {
                verdict = judge(kernel, fingerprint, downloads, listener);
                Directories.replace(file, Json.write(verdict));
            }
            Ready chosen = new Ready(
                    hypervisor(verdict.kind(), kernel, settings().bootTimeout(), downloads, listener),
                    fallback(verdict));
            ready = chosen;
            latest = verdict.kind();
            return chosen;
        } finally {
            choosing.unlock();
        }
    }

    /** KVM may open and yet hang. The last needs no trial, since its own failure will say as much. */
    private Verdict judge(
            GuestKernel kernel, String fingerprint, DownloadEnvironment downloads, DownloadListener listener)
            throws IOException, InterruptedException {
        List<Vmm.Kind> kinds = candidates().kinds();
        List<String> passedOver = new ArrayList<>(candidates().absences());
        for (Vmm.Kind kind : kinds.subList(0, kinds.size() - 1)) {
            Hypervisor hypervisor = hypervisor(kind, kernel, settings().trialTimeout(), downloads, listener);
            listener.note("trying " + kind.describe());
            try {
                trial(hypervisor);
                return new Verdict(VERSION, fingerprint, kind, passedOver);
            } catch (IOException failure) {
                passedOver.add(Errno.explain(failure).replace(";", ","));
            }
        }
        return new Verdict(VERSION, fingerprint, kinds.getLast(), passedOver);
    }

    private static boolean isOlderThan(Path file, Duration age) throws IOException {
        return Files.getLastModifiedTime(file).toInstant().plus(age).isBefore(Instant.now());
    }

    private @Nullable String fallback(Verdict verdict) {
        return verdict.kind() != Vmm.Kind.EMULATION || settings().vmm() == MicrovmSettings.Choice.EMULATION
                ? null
                : String.join(", and ", verdict.passedOver());
    }

    private Hypervisor hypervisor(
            Vmm.Kind kind,
            GuestKernel kernel,
            Duration patience,
            DownloadEnvironment downloads,
            DownloadListener listener)
            throws IOException, InterruptedException {
        return new Hypervisor(userNamespace, build, candidates().get(kind, downloads, listener), kernel, patience);
    }

    /** Returns the release of the guest's kernel. */
    private String trial(Hypervisor hypervisor) throws IOException, InterruptedException {
        return inScratch(scratch -> {
            ByteArrayOutputStream said = new ByteArrayOutputStream();
            hypervisor.runTool(List.of("release"), null, said, scratch);
            return said.toString(UTF_8).strip();
        });
    }

    private <T> T inScratch(Work<T> work) throws IOException, InterruptedException {
        Path scratch = directory.resolve("drafts", LaunchRecord.newToken());
        Directories.createPrivate(scratch);
        try {
            return work.in(scratch.toRealPath());
        } finally {
            FileTrees.remove(scratch);
        }
    }

    private VmmCandidates candidates() {
        return new VmmCandidates(userNamespace, build, settings);
    }
}
