package dev.reeve.host.shim;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.api.Invocation;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.ProcessId;
import dev.reeve.base.value.Signal;
import dev.reeve.base.value.Ulimit;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.spec.Capability;
import dev.reeve.manifest.spec.ProcessSpec;
import dev.reeve.manifest.spec.SandboxSpec;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What a shim reads on its standard input. Of two fields with one key, the later counts. See docs/internals/formats.md. */
public final class ShimRequest {
    public static final String TOKEN_VARIABLE = "REEVE_RUN_ID";
    /** In an errand, stands for the process whose namespaces are new. */
    public static final String PID = "{pid}";

    static final int PROTOCOL_VERSION = 1;

    private static final Duration HANG_UP_GRACE = Duration.ofSeconds(2);

    /** Each with the kernel's flag for it. */
    public enum Namespace {
        MOUNT(0x2_0000),
        UTS(0x400_0000),
        IPC(0x800_0000),
        USER(0x1000_0000),
        PID(0x2000_0000),
        NETWORK(0x4000_0000);

        private final int flag;

        Namespace(int flag) {
            this.flag = flag;
        }
    }

    /** When and where a host program is run, to finish a new namespace. */
    public enum Errand {
        /** From outside a new user namespace. */
        MAPPING,
        /** From outside the other new namespaces. */
        OUTSIDE,
        INSIDE
    }

    private static final Map<SandboxSpec.Part, Namespace> PARTS = Map.of(
            SandboxSpec.Part.PRIVATE_MOUNT, Namespace.MOUNT,
            SandboxSpec.Part.PRIVATE_UTS, Namespace.UTS,
            SandboxSpec.Part.PRIVATE_IPC, Namespace.IPC,
            SandboxSpec.Part.PRIVATE_PID, Namespace.PID,
            SandboxSpec.Part.PRIVATE_NETWORK, Namespace.NETWORK);

    private final ByteArrayOutputStream fields = new ByteArrayOutputStream();
    private final Map<String, String> environment = new TreeMap<>();
    private final Set<Namespace> namespaces = EnumSet.noneOf(Namespace.class);
    private LaunchTarget target = new LaunchTarget("", "/", Optional.empty());

    public ShimRequest running(List<String> command, String workingDir) {
        command.forEach(argument -> add("argument", argument));
        target = new LaunchTarget(command.getFirst(), workingDir, target.handover());
        return add("working_dir", workingDir);
    }

    /** Laid over those given before. */
    public ShimRequest with(Map<String, String> variables) {
        environment.putAll(variables);
        return this;
    }

    public ShimRequest limiting(List<Ulimit> limits) {
        for (Ulimit limit : limits) {
            add(
                    "limit",
                    limit.resource().number() + ":" + Long.toUnsignedString(limit.soft()) + ":"
                            + Long.toUnsignedString(limit.hard()));
        }
        return this;
    }

    /** Only for a root agent. */
    public ShimRequest as(int uid, int gid, List<Integer> groups) {
        groups.forEach(group -> add("group", group));
        return add("user", uid + ":" + gid);
    }

    public ShimRequest onTerminal(Invocation.@Nullable Size size) {
        return size == null ? this : add("tty", 1).add("size", size.columns() + ":" + size.rows());
    }

    public ShimRequest withOpenInput(boolean open) {
        return add("open_input", open ? 1 : 0);
    }

    /** The command only launches the main process, and leaves its PID, terminal and complaints in this directory. */
    public ShimRequest handingOverIn(Path directory) {
        target = new LaunchTarget(target.program(), target.workingDir(), Optional.of(directory));
        return add("handover", directory);
    }

    /** The command speaks for {@code other}, which a guest runs, and leaves its complaints in this directory. */
    public ShimRequest standingInFor(ShimRequest other, Path directory) {
        target = new LaunchTarget(other.target.program(), other.target.workingDir(), Optional.of(directory));
        return add("stands_in", directory).endingBy(Signal.TERM, HANG_UP_GRACE);
    }

    /** For a guest's shim. As in a container, all of it ends with its main process, and only root has capabilities. */
    public ShimRequest contained() {
        return add("contained", 1);
    }

    /** With a small init as the first process of its PID namespace. */
    public ShimRequest underReaper(boolean wanted) {
        return add("under_reaper", wanted ? 1 : 0);
    }

    /** In a guest's cgroup, whose out-of-memory kills are its own. */
    public ShimRequest countedIn(Path cgroup, int oomScore) {
        return add("cgroup", cgroup)
                .add("oom_counter", cgroup.resolve("memory.events"))
                .add("oom_score", oomScore);
    }

    /** {@code capabilities} is null for all. */
    public ShimRequest keeping(@Nullable List<Capability> capabilities, boolean noNewPrivileges) {
        if (capabilities != null) {
            add(
                    "capabilities",
                    capabilities.stream().mapToLong(kept -> 1L << kept.number()).sum());
        }
        return add("no_new_privileges", noNewPrivileges ? 1 : 0);
    }

    /** For a tunnel into a guest, by its monitor's socket. */
    public ShimRequest through(Path gate) {
        return add("gate", gate);
    }

    /** It is ended as a closed terminal would end it. */
    public ShimRequest hungUpOn() {
        return endingBy(Signal.parse("HUP"), HANG_UP_GRACE);
    }

    public ShimRequest inNew(Namespace kind) {
        namespaces.add(kind);
        return this;
    }

    /** In a new user namespace, as its root. Without errands that map users, it is the only one there. */
    public ShimRequest asNewRoot() {
        return inNew(Namespace.USER).add("as_root", 1);
    }

    /** In these namespaces of another process before any new ones, and for no longer than that lives. */
    public ShimRequest entering(ProcessId other, Set<Namespace> kinds) {
        return add("enter", other.pid() + ":" + other.startTicks() + ":" + flags(kinds));
    }

    /** The first word is the program's path. */
    public ShimRequest after(Errand place, List<String> command) {
        add("errand", Values.name(place));
        command.forEach(word -> add("word", word));
        return this;
    }

    public ShimRequest inDomain(String name) {
        return inNew(Namespace.UTS).add("domain_name", name);
    }

    public ShimRequest resolving(ResolverRequest resolver) {
        resolver.forEachField(this::add);
        return this;
    }

    public ShimRequest mounting(MountPlan.Step step) {
        return inNew(Namespace.MOUNT)
                .add("mount", step.kind().word)
                .add("source", step.source())
                .add("target", step.target())
                .add("optional", step.optional() ? 1 : 0);
    }

    /** In a new sandbox. */
    public ShimRequest isolate(@Nullable SandboxSpec sandbox, List<MountPlan.Step> mounts) {
        mounts.forEach(this::mounting);
        return fence(sandbox);
    }

    /** In the sandbox of a live run, if it has one, and for no longer than its main process lives. */
    public ShimRequest join(@Nullable SandboxSpec sandbox, ProcessId main) {
        return add("join", main.pid() + ":" + main.startTicks()).fence(sandbox);
    }

    /** With no capability, and no way to gain one. */
    public ShimRequest powerless() {
        return keeping(List.of(), true);
    }

    private ShimRequest fence(@Nullable SandboxSpec sandbox) {
        if (sandbox == null) {
            return this;
        }
        sandbox.parts().stream()
                .flatMap(part -> Stream.ofNullable(PARTS.get(part)))
                .forEach(this::inNew);
        if (CurrentProcess.uid() != 0 && (!namespaces.isEmpty() || sandbox.has(SandboxSpec.Part.DROP_CAPABILITIES))) {
            inNew(Namespace.USER);
        }
        return keeping(
                sandbox.has(SandboxSpec.Part.DROP_CAPABILITIES) ? List.copyOf(sandbox.keptCapabilities()) : null,
                sandbox.has(SandboxSpec.Part.NO_NEW_PRIVILEGES));
    }

    /** As a member of a run, whose cgroups must exist. */
    public ShimRequest within(LaunchRecord note) {
        note.cgroups().all().forEach(cgroup -> add("cgroup", cgroup.directory()));
        return endingBy(note.stopSignal(), note.stopGrace());
    }

    public ShimRequest endingBy(Signal signal, Duration grace) {
        return add("stop_signal", signal.number()).add("stop_grace_ms", grace.toMillis());
    }

    /** Adds what a shim needs to see a run through by itself. */
    ShimRequest supervise(
            ProcessSpec spec, LaunchRecord note, Path instanceDirectory, Path logDirectory, long lostBefore) {
        note.cgroups().killCounter().ifPresent(file -> add("oom_counter", file));
        return add("instance_dir", instanceDirectory)
                .add("token", note.token())
                .add("run", note.run())
                .add("tty", spec.tty() ? 1 : 0)
                .add("stop_as_group", spec.stopAsGroup() ? 1 : 0)
                .add("log_dir", logDirectory)
                .add("log_size", spec.logging().fileSize().bytes())
                .add("log_files", spec.logging().files())
                .add("lost", lostBefore);
    }

    public LaunchTarget target() {
        return target;
    }

    /** Call once. */
    public void sendTo(Process shim) throws IOException {
        shim.getOutputStream().write(encode());
        shim.getOutputStream().flush();
    }

    /** Call once. */
    public byte[] encode() {
        add("namespaces", flags(namespaces));
        environment.forEach((name, value) -> add("variable", name + "=" + value));
        return ByteBuffer.allocate(1 + Integer.BYTES + fields.size())
                .put((byte) PROTOCOL_VERSION)
                .putInt(fields.size())
                .put(fields.toByteArray())
                .array();
    }

    private static int flags(Set<Namespace> kinds) {
        return kinds.stream().mapToInt(kind -> kind.flag).sum();
    }

    private ShimRequest add(String key, Object value) {
        String field = key + "=" + value;
        if (field.indexOf('\0') >= 0) {
            throw new IllegalArgumentException("a NUL character would end the field " + key);
        }
        fields.writeBytes((field + "\0").getBytes(UTF_8));
        return this;
    }
}
