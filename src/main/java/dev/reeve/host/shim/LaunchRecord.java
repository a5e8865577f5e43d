package dev.reeve.host.shim;

import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.FileTrees;
import dev.reeve.base.linux.RandomHex;
import dev.reeve.base.value.Signal;
import dev.reeve.core.lifecycle.Effect;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.core.lifecycle.SpecFingerprint;
import dev.reeve.manifest.spec.ProcessSpec;
import dev.reeve.manifest.spec.ServiceSpec;
import java.io.IOException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;

/**
 * What the agent writes down before it launches a run: all that a later agent needs to adopt it or clear it away.
 *
 * @param fingerprint of its spec; empty in an older note
 * @param name the same for all of an instance's runs, and a one-off's own
 * @param token random; it is in the environment of the run's processes
 * @param files the directory of its secrets and its configuration
 * @param program the command's first word, and {@code workingDir} its directory, to explain a launch that fails
 * @param began by {@link CurrentProcess#monotonicMillis}; it is not stored
 */
public record LaunchRecord(
        long run,
        long revision,
        String fingerprint,
        String bootId,
        String runtime,
        String name,
        String token,
        RunCgroups cgroups,
        Optional<Path> files,
        Signal stopSignal,
        Duration stopGrace,
        String program,
        String workingDir,
        long began) {
    private static final int TOKEN_BYTES = 16;
    private static final String LASTING = "run.";
    private static final String ONE_OFF = "once.";

    /** Chooses a new run's places. {@code name} is that of its cgroups. */
    public static LaunchRecord plan(
            Effect.Launch order, String name, RunLimits limits, Spawner spawner, ShimRuns.Setting setting)
            throws IOException {
        long began = CurrentProcess.monotonicMillis();
        ProcessSpec spec = order.spec().process();
        String token = newToken();
        return new LaunchRecord(
                order.run(),
                order.revision(),
                SpecFingerprint.of(order.spec()),
                setting.bootId(),
                order.spec().runtime().name(),
                name,
                token,
                RunCgroups.plan(spawner.cgroups(), name, limits.limits()),
                RunFiles.plan(setting.facilities(), order.spec(), token),
                limits.stopSignal(),
                limits.stopGrace(),
                spec.command().arguments().getFirst(),
                spec.workingDir(),
                began);
    }

    public static String nameOf(InstanceId id) {
        return LASTING + id;
    }

    public static String nameOfOneOff(InstanceId id) {
        return ONE_OFF + id + "." + newToken();
    }

    public boolean isOneOff() {
        return name.startsWith(ONE_OFF);
    }

    public static String newToken() {
        return RandomHex.id(TOKEN_BYTES);
    }

    public static LaunchRecord parse(String text) {
        KeyValueText pairs = KeyValueText.parse(text, "\0");
        String token = pairs.text("token");
        return new LaunchRecord(
                pairs.number("run"),
                pairs.number("revision"),
                pairs.text("spec"),
                pairs.text("boot"),
                pairs.text("runtime"),
                pairs.text("name"),
                token,
                RunCgroups.parse(pairs, path -> isOwnCgroup(path, pairs.text("name"))),
                // It is removed with all in it, so a record that was cut short must not name one above it.
                Optional.of(pairs.text("files"))
                        .filter(path -> path.endsWith("/reeve-" + token))
                        .map(Path::of),
                new Signal((int) pairs.number("stop_signal")),
                Duration.ofMillis(pairs.number("stop_grace_ms")),
                pairs.text("program"),
                pairs.text("working_dir"),
                0);
    }

    /** A truncated path could name another run's cgroup, or the parent of all of them. */
    private static boolean isOwnCgroup(String path, String name) {
        return (name.startsWith(LASTING) || name.startsWith(ONE_OFF))
                && path.substring(path.lastIndexOf('/') + 1).equals(name);
    }

    public String format() {
        return String.join(
                "\0",
                "run=" + run,
                "revision=" + revision,
                "spec=" + fingerprint,
                "boot=" + bootId,
                "runtime=" + runtime,
                "name=" + name,
                "token=" + token,
                cgroups.format(),
                "files=" + files.map(Path::toString).orElse(""),
                "stop_signal=" + stopSignal.number(),
                "stop_grace_ms=" + stopGrace.toMillis(),
                "program=" + program,
                "working_dir=" + workingDir);
    }

    boolean leftFiles() {
        return files.filter(Files::exists).isPresent();
    }

    void removeFiles() throws IOException {
        if (files.isPresent()) {
            FileTrees.remove(files.get());
        }
    }

    LaunchTarget target() {
        return new LaunchTarget(program, workingDir, files.filter(_ -> !runtime.equals(ServiceSpec.PROCESS)));
    }

    /** Ends any process that still holds them. */
    void removeCgroups() throws IOException, InterruptedException {
        try {
            cgroups.remove();
        } catch (FileSystemException busy) {
            new OrphanProcesses(this, Optional.empty()).end();
            cgroups.remove();
        }
    }
}
