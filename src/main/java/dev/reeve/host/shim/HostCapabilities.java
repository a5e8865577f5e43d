package dev.reeve.host.shim;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.api.SessionClient;
import dev.reeve.api.SessionResult;
import dev.reeve.base.linux.HostProgram;
import dev.reeve.base.linux.MountTable;
import dev.reeve.base.linux.SystemdScopes;
import dev.reeve.base.value.Signal;
import dev.reeve.host.daemon.ReeveHome;
import dev.reeve.host.install.InstalledPrograms;
import dev.reeve.manifest.AgentSettings;
import dev.reeve.manifest.spec.ResourceLimits;
import dev.reeve.manifest.spec.SandboxSpec;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/** What this machine offers to processes, found out by trying. None of it needs a running agent. */
public final class HostCapabilities {
    private static final Path SHARED_MEMORY = Path.of("/dev/shm");

    private static final Duration TOOL_GRACE = Duration.ofSeconds(2);

    private final Path shim;
    private final ReeveHome home;
    private final InstalledPrograms programs;
    private final Path keyFile;
    private final SpawnerSelector spawners;
    private final Set<SandboxSpec> proven = ConcurrentHashMap.newKeySet();

    /** {@code cgroupName} is that of the directory of the runs' cgroups, which no other agent's may share. */
    public HostCapabilities(Path shim, ReeveHome home, AgentSettings settings, String cgroupName, boolean askSystemd) {
        this.shim = shim;
        this.home = home;
        this.programs = new InstalledPrograms(
                requireNonNullElse(settings.installBase(), home.state().resolve("programs")));
        this.keyFile = requireNonNullElse(settings.keyFile(), home.etc().resolve("secret.key"));
        this.spawners = new SpawnerSelector(shim, cgroupName, askSystemd);
    }

    public ReeveHome home() {
        return home;
    }

    public InstalledPrograms programs() {
        return programs;
    }

    public Path keyFile() {
        return keyFile;
    }

    public SpawnerSelector spawners() {
        return spawners;
    }

    /** Where new runs' cgroups go; empty before the first launch, and where there can be none. */
    public Optional<Path> cgroupDirectory() {
        return spawners.cgroupDirectory();
    }

    /** A directory of this user's whose files reach no disk. */
    public Optional<Path> memoryDirectory() {
        return Stream.of(home.run(), SHARED_MEMORY)
                .filter(directory -> Files.isWritable(directory) && MountTable.isInMemory(directory))
                .findFirst();
    }

    /** Whether runs get a cgroup, by which all their processes are known. */
    public boolean tracksProcesses() throws IOException {
        return spawners.choose(ResourceLimits.NONE).cgroups().tracking().isPresent();
    }

    /** Which of these limits would not hold, and why; empty if all would. */
    public String unenforced(ResourceLimits limits) throws IOException {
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
        Optional<String> objection = objectionTo(request);
        if (objection.isEmpty()) {
            proven.add(sandbox);
        }
        return objection;
    }

    /** Why a request without a command cannot be carried out. */
    public Optional<String> objectionTo(ShimRequest trial) throws IOException, InterruptedException {
        return ShimProbe.run(start(List.of("probe", "trial")), trial)
                .refusal()
                .map(refusal -> trial.target().refusal(refusal).reason());
    }

    /** Runs a command that belongs to no service. */
    public SessionResult attend(ShimRequest request, SessionClient peer, Duration limit)
            throws IOException, InterruptedException {
        RunCgroups none = new RunCgroups(Optional.empty(), new TreeMap<>(), "");
        return new ShimSession(this, none, "tool", peer, new SessionSignals.Stopping(Signal.TERM, TOOL_GRACE))
                .run(request.endingBy(Signal.TERM, TOOL_GRACE), limit);
    }

    /** Removes the directory of a command that has run inside a container or a guest. */
    public void cleanUpAfter(ShimRequest request) throws IOException {
        request.target().removeHandover();
    }

    /** A command that does nothing, and so keeps its namespaces in being. */
    public List<String> holder() {
        return command(List.of("hold"));
    }

    /** A command that makes the device files on a mount useless. */
    public List<String> forbidderOfDevices(Path mountPoint) {
        return command(List.of("nodev", mountPoint.toString()));
    }

    /** A command that carries DNS queries through a SOCKS5 proxy. {@code modes.h} has its words. */
    public List<String> nameRelay(List<String> words) {
        return command(Stream.concat(Stream.of("names"), words.stream()).toList());
    }

    /** A shim that stays the agent's child. */
    public Process start(List<String> arguments) throws IOException {
        return HostProgram.start(command(arguments), Map.of());
    }

    /** One whose command is to join {@code cgroups}. A user may move a process only within their own systemd's. */
    Process startFor(RunCgroups cgroups, List<String> arguments) throws IOException {
        if (!spawners.asksSystemd()
                || cgroups.members()
                        .filter(cgroup -> SystemdScopes.isOfUserManager(cgroup.directory()))
                        .isEmpty()) {
            return start(arguments);
        }
        List<String> scoped =
                new ArrayList<>(SystemdScopes.inDelegatedScope("reeve-session-" + LaunchRecord.newToken()));
        scoped.addAll(command(arguments));
        return HostProgram.start(scoped, SystemdScopes.environment());
    }

    private List<String> command(List<String> arguments) {
        return Stream.concat(Stream.of(shim.toString()), arguments.stream()).toList();
    }
}
