package dev.reeve.driver;

import dev.reeve.api.Invocation;
import dev.reeve.base.linux.ProcessId;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.host.shim.ShimRequest;
import dev.reeve.host.shim.run.LiveRun;
import dev.reeve.host.shim.run.RunHooks;
import dev.reeve.host.shim.run.RunSpec;
import dev.reeve.manifest.spec.ProcessSpec;
import dev.reeve.manifest.spec.RuntimeSpec;
import dev.reeve.manifest.spec.SecretValue;
import dev.reeve.manifest.spec.ServiceSpec;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;

/**
 * Everything that differs between runtimes. A driver prepares the host and returns a {@link ShimRequest}, and {@link
 * ShimRuntime} starts and supervises it. {@link #cleanUp} must be able to find what a driver creates from the record alone.
 */
public interface RuntimeDriver extends RunHooks {
    /** Returns the {@link RuntimeSpec#name} that this driver handles. Run records store it. */
    String name();

    default RunSpec.Limits limits(ServiceSpec spec) throws IOException, InterruptedException {
        ProcessSpec process = spec.process();
        return new RunSpec.Limits(spec.limits(), process.stopSignal(), process.stopGracePeriod());
    }

    /** Returns true if each run needs a private directory. The driver creates it, and it is removed after the run. */
    boolean needsDirectory(ServiceSpec spec);

    /** Prepares a run of the service's main command. */
    ShimRequest prepare(RunContext run, Map<String, SecretValue> secrets) throws IOException, InterruptedException;

    /** Prepares a run for {@code reeve run}. The {@code scratch} directory is removed with it. */
    ShimRequest prepareOneOff(RunContext run, OneOffRun oneOff, Invocation invocation, Path scratch)
            throws IOException, InterruptedException;

    /** Prepares another command inside a live run. */
    ShimRequest prepareExec(RunContext run, ProcessId main, Invocation invocation)
            throws IOException, InterruptedException;

    /** Prepares a health check inside a live run. Unlike an exec, it has no input. */
    default ShimRequest prepareProbe(RunContext run, ProcessId main, Invocation invocation)
            throws IOException, InterruptedException {
        return prepareExec(run, main, invocation);
    }

    /** Returns the request by which a tunnel enters the private network of a live run. */
    ShimRequest enterNetwork(LiveRun live);

    default RunSockets sockets(LiveRun live) throws IOException, InterruptedException {
        return RunSockets.of(live.main());
    }

    /** Returns true if an instance that starts in {@code runtime} still uses what this driver keeps between runs. */
    default boolean keepsStateFor(RuntimeSpec runtime) {
        return runtime.name().equals(name());
    }

    /** Removes what an instance keeps between runs, except for its data. The instance may never have used this driver. */
    default void destroy(InstanceId id) throws IOException, InterruptedException {}
}
