package dev.reeve.runtime.process;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.daemon.Home;
import dev.reeve.install.Programs;
import dev.reeve.linux.HostProgram;
import dev.reeve.linux.Mounts;
import dev.reeve.linux.Systemd;
import dev.reeve.manifest.Settings;
import dev.reeve.manifest.spec.Limits;
import dev.reeve.manifest.spec.SandboxSpec;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/** What this machine offers to processes, found out by trying. None of it needs a running agent. */
public final class Facilities {
    private static final Path SHARED_MEMORY = Path.of("/dev/shm");

    private final Path shim;
    private final Home home;
    private final Programs programs;
    private final Path keyFile;
    private final Spawners spawners;
    private final Set<SandboxSpec> proven = ConcurrentHashMap.newKeySet();

    /** {@code cgroupName} is that of the folder of the runs' cgroups, which no other agent's may share. */
    public Facilities(Path shim, Home home, Settings settings, String cgroupName, boolean askSystemd) {
        this.shim = shim;
        this.home = home;
        this.programs = new Programs(
                requireNonNullElse(settings.installBase(), home.state().resolve("programs")));
        this.keyFile = requireNonNullElse(settings.keyFile(), home.etc().resolve("secret.key"));
        this.spawners = new Spawners(shim, cgroupName, askSystemd);
    }

    public Home home() {
        return home;
    }

    public Programs programs() {
        return programs;
    }

    public Path keyFile() {
        return keyFile;
    }

    Spawners spawners() {
        return spawners;
    }

    /** Where new runs' cgroups go; empty before the first launch, and where there can be none. */
    public Optional<Path> cgroupFolder() {
        return spawners.cgroupFolder();
    }

    /** A folder of this user's whose files reach no disk. */
    public Optional<Path> memoryFolder() {
        return Stream.of(home.run(), SHARED_MEMORY)
                .filter(folder -> Files.isWritable(folder) && Mounts.isInMemory(folder))
                .findFirst();
    }

    /** Whether runs get a cgroup, by which all their processes are known. */
    public boolean tracksProcesses() throws IOException {
        return spawners.choose(Limits.NONE).cgroups().tracking().isPresent();
    }

    /** Which of these limits would not hold, and why; empty if all would. */
    public String unenforced(Limits limits) throws IOException {
        return RunCgroups.plan(spawners.choose(limits).cgroups(), "trial", limits)
                .unenforced();
    }

    /** Why this sandbox cannot be had, with the remedy. */
    public Optional<String> objectionTo(SandboxSpec wanted) throws IOException, InterruptedException {
        SandboxSpec sandbox = new SandboxSpec(wanted.parts(), wanted.keptCapabilities(), List.of());
        if (proven.contains(sandbox)) {
            return Optional.empty();
        }
        ShimRequest request = new ShimRequest().isolate(sandbox, new MountPlan(sandbox).steps());
        Optional<String> objection = ShimProbe.run(start(List.of("probe", "trial")), request)
                .refusal()
                .map(refusal -> ShimStatus.refusal(refusal, "", "/").reason());
        if (objection.isEmpty()) {
            proven.add(sandbox);
        }
        return objection;
    }

    /** A shim that stays the agent's child. */
    Process start(List<String> arguments) throws IOException {
        return HostProgram.start(command(arguments), Map.of());
    }

    /** One whose command is to join {@code cgroups}. A user may move a process only within their own systemd's. */
    Process startFor(RunCgroups cgroups, List<String> arguments) throws IOException {
        if (!spawners.asksSystemd()
                || cgroups.members().filter(Systemd::isOfUserManager).isEmpty()) {
            return start(arguments);
        }
        List<String> scoped = new ArrayList<>(Systemd.inDelegatedScope("reeve-session-" + RunNote.newToken()));
        scoped.addAll(command(arguments));
        return HostProgram.start(scoped, Systemd.environment());
    }

    private List<String> command(List<String> arguments) {
        return Stream.concat(Stream.of(shim.toString()), arguments.stream()).toList();
    }
}
