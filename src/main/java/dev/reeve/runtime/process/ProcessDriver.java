package dev.reeve.runtime.process;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.lifecycle.InstanceId;
import dev.reeve.linux.MountGuard;
import dev.reeve.linux.ProcessId;
import dev.reeve.linux.Self;
import dev.reeve.manifest.spec.ProcessSpec;
import dev.reeve.manifest.spec.SandboxSpec;
import dev.reeve.manifest.spec.SecretValue;
import dev.reeve.manifest.spec.Ulimit;
import dev.reeve.runtime.Invocation;
import dev.reeve.runtime.OneOff;
import dev.reeve.runtime.shim.Driver;
import dev.reeve.runtime.shim.Facilities;
import dev.reeve.runtime.shim.Live;
import dev.reeve.runtime.shim.ShimRequest;
import dev.reeve.runtime.shim.Stage;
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
public record ProcessDriver(Facilities facilities, Ulimit descriptors, Function<String, Map<String, String>> neighbours)
        implements Driver {

    @Override
    public ShimRequest furnish(Stage stage, Map<String, SecretValue> secrets) throws IOException {
        Quarters quarters = Quarters.of(facilities, stage);
        return quarters.furnish(request(quarters, stage.usual()), secrets, true)
                .withOpenInput(stage.spec().process().keepsInputOpen());
    }

    @Override
    public ShimRequest furnishOnce(Stage stage, OneOff copy, Invocation invocation, Path scratch) throws IOException {
        Quarters shared = Quarters.of(facilities, stage);
        Quarters quarters = copy.sharesData() ? shared : shared.with(new DataFolder(scratch.resolve("data")));
        Invocation whole = invocation.orElse(stage.spec().process().command().arguments());
        return quarters.furnish(request(quarters, whole), copy.secrets(), false);
    }

    @Override
    public ShimRequest joining(Stage stage, ProcessId main, Invocation invocation) throws IOException {
        // Or else each probe would leave a process behind that cannot be killed.
        MountGuard.check(Path.of(stage.spec().process().workingDir()));
        return request(Quarters.of(facilities, stage), invocation)
                .join(stage.spec().sandbox(), main);
    }

    /** To run a command with the user, folder, environment and limits of a run. */
    private ShimRequest request(Quarters quarters, Invocation invocation) throws IOException {
        ProcessSpec spec = quarters.spec().process();
        Path folder = Path.of(spec.workingDir()).resolve(requireNonNullElse(invocation.workingDir(), ""));
        ShimRequest request = new ShimRequest()
                .running(invocation.command(), folder.toString())
                .limiting(List.of(descriptors))
                .limiting(spec.ulimits())
                .onTerminal(invocation.terminal())
                .with(spec.inherited())
                .with(neighbours.apply(quarters.id().project()));
        quarters.account().ifPresent(account -> {
            request.with(Map.of("HOME", account.home(), "USER", account.name(), "LOGNAME", account.name()));
            if (Self.uid() == 0) {
                request.as(account.uid(), account.gid(), account.groups());
            }
        });
        return request.with(spec.environment()).with(quarters.variables()).with(invocation.environment());
    }

    @Override
    public ShimRequest intoNetwork(Live live) {
        return new ShimRequest().join(SandboxSpec.of(SandboxSpec.Part.PRIVATE_NETWORK), live.main());
    }

    @Override
    public void destroy(InstanceId id) {
        // Between its runs, a process has only its data.
    }
}
