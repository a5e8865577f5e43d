package dev.reeve.host.tool;

import static java.util.Objects.requireNonNull;

import dev.reeve.api.logs.LogEntry;
import dev.reeve.api.logs.LogQuery;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.Errno;
import dev.reeve.base.linux.ProcessId;
import dev.reeve.base.value.ByteSize;
import dev.reeve.base.value.Signal;
import dev.reeve.core.lifecycle.Effect;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.core.lifecycle.RunEvent;
import dev.reeve.host.logs.LogDirectories;
import dev.reeve.host.logs.MergedLog;
import dev.reeve.host.shim.HostCapabilities;
import dev.reeve.host.shim.LiveRun;
import dev.reeve.host.shim.RunPreparer;
import dev.reeve.host.shim.ShimRequest;
import dev.reeve.host.shim.ShimRuns;
import dev.reeve.manifest.spec.Backoff;
import dev.reeve.manifest.spec.CommandLine;
import dev.reeve.manifest.spec.LogLimits;
import dev.reeve.manifest.spec.Placement;
import dev.reeve.manifest.spec.ProcessSpec;
import dev.reeve.manifest.spec.Provisioning;
import dev.reeve.manifest.spec.ResourceLimits;
import dev.reeve.manifest.spec.RestartPolicy;
import dev.reeve.manifest.spec.RuntimeSpec;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.manifest.spec.SupervisionPolicy;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.StringJoiner;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;

/** Programs that serve the services, each under a shim, so that they too outlive the agent. One thread calls at a time. */
public final class HelperProcesses {
    /** No project's name begins like this. */
    private static final String PROJECT = "_helpers";

    private static final Duration PATIENCE = Duration.ofSeconds(30);
    private static final Duration PAUSE = Duration.ofMillis(2);
    private static final Duration GRACE = Duration.ofSeconds(2);
    private static final LogLimits LOGS = new LogLimits(ByteSize.parse("256k"), 2);
    private static final SupervisionPolicy UNUSED = new SupervisionPolicy(
            1,
            List.of(),
            RestartPolicy.JOB_DEFAULT,
            Backoff.DEFAULT,
            PATIENCE,
            true,
            false,
            false,
            null,
            Placement.ANYWHERE);

    public interface Readiness {
        boolean of(ProcessId helper) throws IOException, InterruptedException;
    }

    /** One that runs is replaced when its {@code identity} is another. */
    public record Helper(String name, String identity, List<String> command, ShimRequest place, Readiness ready) {
        long revision() {
            return Integer.toUnsignedLong(identity.hashCode());
        }
    }

    private final LogDirectories logs;
    private final ShimRuns runs;
    private final Set<String> known = ConcurrentHashMap.newKeySet();
    private final Map<String, ShimRequest> requests = new ConcurrentHashMap<>();

    /** {@code directory} is for their run records. {@code lost} is called when one that was wanted has ended. */
    public HelperProcesses(HostCapabilities capabilities, Path directory, String bootId, Runnable lost) {
        logs = new LogDirectories(capabilities.home().log());
        RunPreparer preparer =
                (stage, _) -> requireNonNull(requests.remove(stage.id().name()));
        runs = new ShimRuns(new ShimRuns.Setting(capabilities, directory, logs::of, bootId, _ -> preparer), report -> {
            if (report instanceof RunEvent.Ended && known.contains(report.id().name())) {
                lost.run();
            }
        });
    }

    public void recover() throws IOException {
        runs.recover().forEach(found -> known.add(found.id().name()));
    }

    /** Returns once it runs and is ready. */
    public ProcessId keep(Helper helper) throws IOException, InterruptedException {
        InstanceId id = id(helper.name());
        Instant began = Instant.now();
        ProcessId process = current(helper).orElse(null);
        if (process == null) {
            end(helper.name());
            known.add(helper.name());
            requests.put(helper.name(), helper.place());
            runs.start(new Effect.Launch(id, 1, helper.revision(), spec(helper)), Map.of(), Optional::empty);
            try {
                process = runs.live(id).main();
            } catch (IOException failure) {
                throw failed(helper, Errno.reason(failure), began);
            }
        }
        long deadline = CurrentProcess.monotonicMillis() + PATIENCE.toMillis();
        while (!helper.ready().of(process)) {
            if (!process.isAlive() || CurrentProcess.monotonicMillis() > deadline) {
                runs.end(id);
                throw failed(helper, "it never got ready", began);
            }
            Thread.sleep(PAUSE);
        }
        return process;
    }

    public Set<String> names() {
        return Set.copyOf(known);
    }

    public boolean runs(String name) {
        return known.contains(name) && find(id(name)).isPresent();
    }

    /** Whether {@link #keep} would leave it as it is. */
    public boolean isCurrent(Helper helper) {
        return current(helper).isPresent();
    }

    private Optional<ProcessId> current(Helper helper) {
        return find(id(helper.name()))
                .filter(live -> live.note().revision() == helper.revision())
                .map(LiveRun::main);
    }

    public void endIf(Predicate<String> unwanted) throws IOException {
        for (String name : names()) {
            if (unwanted.test(name)) {
                end(name);
            }
        }
    }

    private void end(String name) throws IOException {
        known.remove(name);
        runs.end(id(name));
        runs.forget(id(name));
    }

    private Optional<LiveRun> find(InstanceId id) {
        try {
            return Optional.of(runs.live(id)).filter(live -> live.main().isAlive());
        } catch (IOException ended) {
            return Optional.empty();
        } catch (InterruptedException later) {
            Thread.currentThread().interrupt();
            return Optional.empty();
        }
    }

    private IOException failed(Helper helper, String otherwise, Instant since)
            throws IOException, InterruptedException {
        StringJoiner said = new StringJoiner("; ").setEmptyValue(otherwise);
        MergedLog.read(logs, () -> List.of(id(helper.name())), new LogQuery(3, since, null, false), entry -> {
            if (entry instanceof LogEntry.Line line && !line.text().isBlank()) {
                said.add(line.text().strip());
            }
        });
        return new IOException(Path.of(helper.command().getFirst()).getFileName() + " did not start: " + said);
    }

    private static InstanceId id(String name) {
        return new InstanceId(PROJECT, name, 1);
    }

    private static ServiceSpec spec(Helper helper) {
        ProcessSpec process = new ProcessSpec(
                new CommandLine.Exec(helper.command()),
                Map.of(),
                Map.of(),
                "/",
                null,
                false,
                List.of(),
                Signal.TERM,
                GRACE,
                LOGS);
        return new ServiceSpec(
                helper.name(),
                process,
                new RuntimeSpec.HostProcess(),
                ResourceLimits.NONE,
                null,
                Provisioning.NONE,
                null,
                List.of(),
                null,
                UNUSED,
                Map.of());
    }
}
