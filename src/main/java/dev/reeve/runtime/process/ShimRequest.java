package dev.reeve.runtime.process;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.lifecycle.InstanceId;
import dev.reeve.linux.Account;
import dev.reeve.linux.Self;
import dev.reeve.manifest.spec.CommandLine;
import dev.reeve.manifest.spec.ProcessSpec;
import dev.reeve.manifest.spec.Ulimit;
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/** What a shim reads on its standard input. See docs/formats.md. */
final class ShimRequest {
    static final int PROTOCOL_VERSION = 1;
    static final String TOKEN_VARIABLE = "REEVE_RUN_ID";

    private final ByteArrayOutputStream fields = new ByteArrayOutputStream();
    private final Map<String, String> environment = new TreeMap<>();

    /** To run {@code command} with the user, folder, environment and limits of an instance. */
    ShimRequest(InstanceId id, ProcessSpec spec, CommandLine command, Ulimit descriptors)
            throws Account.UnusableException {
        command.arguments().forEach(argument -> add("argument", argument));
        add("working_dir", spec.workingDir());
        for (Ulimit limit :
                Stream.concat(Stream.of(descriptors), spec.ulimits().stream()).toList()) {
            add(
                    "limit",
                    limit.resource().number() + ":" + Long.toUnsignedString(limit.soft()) + ":"
                            + Long.toUnsignedString(limit.hard()));
        }
        environment.putAll(spec.inherited());
        if (spec.user() != null) {
            become(Account.resolve(spec.user()));
        }
        environment.putAll(spec.environment());
        environment.put("PATH", spec.searchPath());
        environment.put("REEVE_REPLICA", Integer.toString(id.replica()));
    }

    private void become(Account account) {
        environment.putAll(Map.of("HOME", account.home(), "USER", account.name(), "LOGNAME", account.name()));
        if (Self.uid() == 0) {
            add("user", account.uid() + ":" + account.gid());
            account.groups().forEach(group -> add("group", group));
        }
    }

    /** Adds what a shim needs to see a run through by itself. The run's cgroups must exist. */
    void supervise(ProcessSpec spec, RunNote note, Path instanceFolder, Path logFolder, long lostBefore) {
        environment.put(TOKEN_VARIABLE, note.token());
        add("instance_dir", instanceFolder);
        add("token", note.token());
        add("run", note.run());
        note.cgroups().all().forEach(cgroup -> add("cgroup", cgroup.folder()));
        note.cgroups().killCounter().ifPresent(file -> add("oom_counter", file));
        add("tty", spec.tty() ? 1 : 0);
        add("stop_signal", spec.stopSignal().number());
        add("stop_grace_ms", spec.stopGracePeriod().toMillis());
        add("log_dir", logFolder);
        add("log_size", spec.logging().fileSize().bytes());
        add("log_files", spec.logging().files());
        add("lost", lostBefore);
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
        fields.writeBytes((key + "=" + value + "\0").getBytes(UTF_8));
    }
}
