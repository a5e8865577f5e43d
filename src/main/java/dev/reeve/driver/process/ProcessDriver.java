package dev.reeve.driver.process;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.api.Invocation;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.MountGuard;
import dev.reeve.base.linux.ProcessId;
import dev.reeve.base.value.Ulimit;
import dev.reeve.driver.OneOffRun;
import dev.reeve.driver.RunContext;
import dev.reeve.driver.RuntimeDriver;
import dev.reeve.host.shim.HostCapabilities;
import dev.reeve.host.shim.ShimRequest;
import dev.reeve.host.shim.run.LiveRun;
import dev.reeve.manifest.spec.ProcessSpec;
import dev.reeve.manifest.spec.SandboxSpec;
import dev.reeve.manifest.spec.SecretValue;
import dev.reeve.manifest.spec.ServiceSpec;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/**
 * Runs a service's command directly on the host.
 *
 * @param fileLimit the default limit on open files, which is needed because the agent has raised its own
 * @param peerVariables returns, for a project, the variables that hold the addresses of its containers
 */
public record ProcessDriver(
        HostCapabilities capabilities, Ulimit fileLimit, Function<String, Map<String, String>> peerVariables)
        implements RuntimeDriver {
    @Override
    public String name() {
        return ServiceSpec.PROCESS;
    }

    @Override
    public boolean needsDirectory(ServiceSpec spec) {
        return !spec.provisions().secrets().isEmpty() || spec.provisions().config() != null;
    }

    @Override
    public ShimRequest prepare(RunContext run, Map<String, SecretValue> secrets) throws IOException {
        RunDirectories directories = RunDirectories.of(capabilities, run);
        return directories
                .prepare(request(directories, run.mainCommand()), secrets, true)
                .withOpenInput(run.spec().process().keepsInputOpen());
    }

    @Override
    public ShimRequest prepareOneOff(RunContext run, OneOffRun oneOff, Invocation invocation, Path scratch)
            throws IOException {
        RunDirectories shared = RunDirectories.of(capabilities, run);
        RunDirectories directories = oneOff.sharesData() ? shared : shared.withData(scratch.resolve("data"));
        Invocation resolved = invocation.withDefaultCommand(run.mainCommand().command());
        return directories.prepare(request(directories, resolved), oneOff.secrets(), false);
    }

    @Override
    public ShimRequest prepareExec(RunContext run, ProcessId main, Invocation invocation) throws IOException {
        // On a hung mount, each probe would leave behind a process that cannot be killed.
        MountGuard.check(Path.of(run.spec().process().workingDir()));
        ShimRequest request = request(RunDirectories.of(capabilities, run), invocation);
        return Sandbox.apply(run.spec().sandbox(), request.join(main));
    }

    /** Builds a request with the user, working directory, environment and ulimits of a run. */
    private ShimRequest request(RunDirectories directories, Invocation invocation) throws IOException {
        ProcessSpec spec = directories.run().spec().process();
        Path directory = Path.of(spec.workingDir()).resolve(requireNonNullElse(invocation.workingDir(), ""));
        ShimRequest request = new ShimRequest()
                .running(invocation.command(), directory.toString())
                .withUlimits(List.of(fileLimit))
                .withUlimits(spec.ulimits())
                .onTerminal(invocation.terminal())
                .withEnvironment(spec.inherited())
                .withEnvironment(peerVariables.apply(directories.run().id().project()));
        directories.account().ifPresent(account -> {
            request.withEnvironment(Map.of("HOME", account.home(), "USER", account.name(), "LOGNAME", account.name()));
            if (CurrentProcess.uid() == 0) {
                request.asUser(account.uid(), account.gid(), account.groups());
            }
        });
        return request.withEnvironment(spec.environment())
                .withEnvironment(directories.variables())
                .withEnvironment(invocation.environment());
    }

    @Override
    public ShimRequest enterNetwork(LiveRun live) {
        return Sandbox.apply(SandboxSpec.of(SandboxSpec.Part.PRIVATE_NETWORK), new ShimRequest().join(live.main()));
    }
}
