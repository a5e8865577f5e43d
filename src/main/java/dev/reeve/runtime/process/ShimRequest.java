package dev.reeve.runtime.process;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.linux.Account;
import dev.reeve.linux.ProcessId;
import dev.reeve.linux.Self;
import dev.reeve.manifest.spec.ProcessSpec;
import dev.reeve.manifest.spec.SandboxSpec;
import dev.reeve.manifest.spec.SandboxSpec.Part;
import dev.reeve.manifest.spec.Signal;
import dev.reeve.manifest.spec.Ulimit;
import dev.reeve.runtime.Invocation;
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What a shim reads on its standard input. Of two fields with one key, the later counts. See docs/formats.md. */
final class ShimRequest {
    static final int PROTOCOL_VERSION = 1;
    static final String TOKEN_VARIABLE = "REEVE_RUN_ID";

    private static final int NEW_USER = 0x1000_0000;
    private static final Map<Part, Integer> CLONE_FLAGS = Map.of(
            Part.PRIVATE_MOUNT, 0x2_0000,
            Part.PRIVATE_UTS, 0x400_0000,
            Part.PRIVATE_IPC, 0x800_0000,
            Part.PRIVATE_PID, 0x2000_0000,
            Part.PRIVATE_NETWORK, 0x4000_0000);

    private final ByteArrayOutputStream fields = new ByteArrayOutputStream();
    private final Map<String, String> environment = new TreeMap<>();

    /** To run a command with the user, folder, environment and limits of a run. */
    static ShimRequest to(List<String> command, Quarters quarters, Ulimit descriptors) throws IOException {
        ShimRequest request = new ShimRequest();
        ProcessSpec spec = quarters.spec().process();
        command.forEach(argument -> request.add("argument", argument));
        request.add("working_dir", spec.workingDir());
        for (Ulimit limit :
                Stream.concat(Stream.of(descriptors), spec.ulimits().stream()).toList()) {
            request.add(
                    "limit",
                    limit.resource().number() + ":" + Long.toUnsignedString(limit.soft()) + ":"
                            + Long.toUnsignedString(limit.hard()));
        }
        request.environment.putAll(spec.inherited());
        quarters.account().ifPresent(request::become);
        request.environment.putAll(spec.environment());
        request.environment.putAll(quarters.variables());
        return request;
    }

    private void become(Account account) {
        environment.putAll(Map.of("HOME", account.home(), "USER", account.name(), "LOGNAME", account.name()));
        if (Self.uid() == 0) {
            add("user", account.uid() + ":" + account.gid());
            account.groups().forEach(group -> add("group", group));
        }
    }

    /** In a new sandbox. */
    ShimRequest isolate(@Nullable SandboxSpec sandbox, List<MountPlan.Step> mounts) {
        for (MountPlan.Step step : mounts) {
            add("mount", step.kind().word);
            add("source", step.source());
            add("target", step.target());
            add("optional", step.optional() ? 1 : 0);
        }
        return fence(sandbox);
    }

    /** In the sandbox of a live run, if it has one, and for no longer than its main process lives. */
    ShimRequest join(@Nullable SandboxSpec sandbox, ProcessId main) {
        add("join", main.pid() + ":" + main.startTicks());
        return fence(sandbox);
    }

    private ShimRequest fence(@Nullable SandboxSpec sandbox) {
        if (sandbox == null) {
            return this;
        }
        int flags = sandbox.parts().stream()
                .mapToInt(part -> CLONE_FLAGS.getOrDefault(part, 0))
                .sum();
        boolean needsPrivilege = flags != 0 || sandbox.has(Part.DROP_CAPABILITIES);
        add("namespaces", flags | (needsPrivilege && Self.uid() != 0 ? NEW_USER : 0));
        add("no_new_privileges", sandbox.has(Part.NO_NEW_PRIVILEGES) ? 1 : 0);
        if (sandbox.has(Part.DROP_CAPABILITIES)) {
            add(
                    "capabilities",
                    sandbox.keptCapabilities().stream()
                            .mapToLong(kept -> 1L << kept.number())
                            .sum());
        }
        return this;
    }

    /** As a member of a run, whose cgroups must exist. */
    ShimRequest within(RunNote note) {

        note.cgroups().all().forEach(cgroup -> add("cgroup", cgroup.folder()));
        return endingBy(note.stopSignal(), note.stopGrace());
    }

    ShimRequest endingBy(Signal signal, Duration grace) {
        add("stop_signal", signal.number());
        add("stop_grace_ms", grace.toMillis());
        return this;
    }

    ShimRequest as(Invocation invocation, ProcessSpec spec) {
        environment.putAll(invocation.environment());
        if (invocation.workingDir() != null) {
            add("working_dir", Path.of(spec.workingDir()).resolve(invocation.workingDir()));
        }
        if (invocation.terminal() != null) {
            add("tty", 1);
            add(
                    "size",
                    invocation.terminal().columns() + ":"
                            + invocation.terminal().rows());
        }
        return this;
    }

    /** Adds what a shim needs to see a run through by itself. */
    ShimRequest supervise(ProcessSpec spec, RunNote note, Path instanceFolder, Path logFolder, long lostBefore) {
        add("instance_dir", instanceFolder);
        add("token", note.token());
        add("run", note.run());
        note.cgroups().killCounter().ifPresent(file -> add("oom_counter", file));
        add("tty", spec.tty() ? 1 : 0);
        add("log_dir", logFolder);
        add("log_size", spec.logging().fileSize().bytes());
        add("log_files", spec.logging().files());
        add("lost", lostBefore);
        return this;
    }

    /** Call once. */
    void sendTo(Process shim) throws IOException {
        environment.forEach((name, value) -> add("variable", name + "=" + value));
        DataOutputStream input = new DataOutputStream(shim.getOutputStream());
        input.writeByte(PROTOCOL_VERSION);
        input.writeInt(fields.size());
        fields.writeTo(input);
        input.flush();
    }

    private void add(String key, Object value) {
        String field = key + "=" + value;
        if (field.indexOf('\0') >= 0) {
            throw new IllegalArgumentException("a NUL character would end the field " + key);
        }
        fields.writeBytes((field + "\0").getBytes(UTF_8));
    }
}
