package dev.reeve.driver.common;

import static java.util.Objects.requireNonNull;

import dev.reeve.api.Invocation;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.driver.OneOffRun;
import dev.reeve.driver.RunContext;
import dev.reeve.driver.RuntimeDriver;
import dev.reeve.host.shim.LaunchRecord;
import dev.reeve.host.shim.ShimRequest;
import dev.reeve.manifest.spec.Mount.Volume;
import dev.reeve.manifest.spec.RuntimeSpec;
import dev.reeve.manifest.spec.SecretValue;
import dev.reeve.manifest.spec.ServiceSpec;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/** What the drivers that run an image share. An instance keeps its addresses and volumes across them. */
public interface ImageDriver extends RuntimeDriver {
    ContainerResources resources();

    /** What differs between a service's run and a one-off. {@code persistent} selects the volumes that are stored. */
    record Start(
            Invocation invocation, boolean terminal, Map<String, SecretValue> secrets, Predicate<Volume> persistent) {}

    ShimRequest launch(RunContext run, Start start) throws IOException, InterruptedException;

    @Override
    default ShimRequest prepare(RunContext run, Map<String, SecretValue> secrets)
            throws IOException, InterruptedException {
        Start start = new Start(run.mainCommand(), run.spec().process().tty(), secrets, _ -> true);
        return launch(run, start).withOpenInput(run.spec().requireContainer().openInput());
    }

    /** As in Compose, the command follows the entrypoint, and the run uses the service's named volumes. */
    @Override
    default ShimRequest prepareOneOff(RunContext run, OneOffRun oneOff, Invocation invocation, Path scratch)
            throws IOException, InterruptedException {
        List<String> entrypoint = requireNonNull(run.spec().requireContainer().entrypoint());
        Invocation resolved = invocation.command().isEmpty()
                ? invocation.withDefaultCommand(run.mainCommand().command())
                : invocation.withPrefix(entrypoint);
        Predicate<Volume> persistent = volume -> volume.source() != null || oneOff.sharesData();
        Start start = new Start(resolved, invocation.terminal() != null, oneOff.secrets(), persistent);
        return launch(run, start).onTerminal(invocation.terminal());
    }

    @Override
    default boolean needsDirectory(ServiceSpec spec) {
        return true;
    }

    @Override
    default boolean keepsStateFor(RuntimeSpec runtime) {
        return runtime instanceof RuntimeSpec.FromImage;
    }

    @Override
    default void adopt(LaunchRecord record) {
        resources().adopt(record);
    }

    @Override
    default boolean hasLeftovers(LaunchRecord record) {
        return resources().store().isRunning(record.name());
    }

    @Override
    default void cleanUp(LaunchRecord record) throws IOException, InterruptedException {
        resources().cleanUp(record);
    }

    @Override
    default void destroy(InstanceId id) throws IOException, InterruptedException {
        resources().destroy(id);
    }
}
