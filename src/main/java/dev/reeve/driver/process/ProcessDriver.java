package dev.reeve.driver.process;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.api.Invocation;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.MountGuard;
import dev.reeve.base.linux.ProcessId;
import dev.reeve.base.value.Ulimit;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.driver.OneOffRun;
import dev.reeve.driver.RuntimeDriver;
import dev.reeve.host.shim.HostCapabilities;
import dev.reeve.host.shim.LiveRun;
import dev.reeve.host.shim.RunContext;
import dev.reeve.host.shim.ShimRequest;
import dev.reeve.manifest.spec.ProcessSpec;
import dev.reeve.manifest.spec.SandboxSpec;
import dev.reeve.manifest.spec.SecretValue;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/**
 * Runs a service's command on the host.
 *
 * @param descriptors the limit for a service that declares none, since the agent has raised its own
 * @param neighbours by project, the variables that tell where its containers are
 */
public record ProcessDriver(
        HostCapabilities capabilities, Ulimit descriptors, Function<String, Map<String, String>> neighbours)
        implements RuntimeDriver {

    @Override
    public ShimRequest furnish(RunContext stage, Map<String, SecretValue> secrets) throws IOException {
        RunDirectories directories = RunDirectories.of(capabilities, stage);
        return directories
                .furnish(request(directories, stage.usual()), secrets, true)
                .withOpenInput(stage.spec().process().keepsInputOpen());
    }

    @Override
    public ShimRequest furnishOnce(RunContext stage, OneOffRun copy, Invocation invocation, Path scratch)
            throws IOException {
        RunDirectories shared = RunDirectories.of(capabilities, stage);
        RunDirectories directories =
                copy.sharesData() ? shared : shared.with(new DataDirectory(scratch.resolve("data")));
        Invocation whole = invocation.orElse(stage.spec().process().command().arguments());
        return directories.furnish(request(directories, whole), copy.secrets(), false);
    }

    @Override
    public ShimRequest joining(RunContext stage, ProcessId main, Invocation invocation) throws IOException {
        // Or else each probe would leave a process behind that cannot be killed.
        MountGuard.check(Path.of(stage.spec().process().workingDir()));
        return request(RunDirectories.of(capabilities, stage), invocation)
                .join(stage.spec().sandbox(), main);
    }

    /** To run a command with the user, directory, environment and limits of a run. */
    private ShimRequest request(RunDirectories directories, Invocation invocation) throws IOException {
        ProcessSpec spec = directories.spec().process();
        Path directory = Path.of(spec.workingDir()).resolve(requireNonNullElse(invocation.workingDir(), ""));
        ShimRequest request = new ShimRequest()
                .running(invocation.command(), directory.toString())
                .limiting(List.of(descriptors))
                .limiting(spec.ulimits())
                .onTerminal(invocation.terminal())
                .with(spec.inherited())
                .with(neighbours.apply(directories.id().project()));
        directories.account().ifPresent(account -> {
            request.with(Map.of("HOME", account.home(), "USER", account.name(), "LOGNAME", account.name()));
            if (CurrentProcess.uid() == 0) {
                request.as(account.uid(), account.gid(), account.groups());
            }
        });
        return request.with(spec.environment()).with(directories.variables()).with(invocation.environment());
    }

    @Override
    public ShimRequest intoNetwork(LiveRun live) {
        return new ShimRequest().join(SandboxSpec.of(SandboxSpec.Part.PRIVATE_NETWORK), live.main());
    }

    @Override
    public void destroy(InstanceId id) {
        // Between its runs, a process has only its data.
    }
}
