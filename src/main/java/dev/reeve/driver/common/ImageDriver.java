package dev.reeve.driver.common;

import dev.reeve.api.Invocation;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.driver.OneOffRun;
import dev.reeve.driver.RuntimeDriver;
import dev.reeve.host.shim.LaunchRecord;
import dev.reeve.host.shim.RunContext;
import dev.reeve.host.shim.ShimRequest;
import dev.reeve.manifest.spec.Mount;
import dev.reeve.manifest.spec.SecretValue;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.function.Predicate;

/** What the drivers of containers and of microVMs do alike. An instance keeps its addresses and volumes across the two. */
public interface ImageDriver extends RuntimeDriver {
    ContainerResources resources();

    /** {@code lasts} says which volumes outlast the writable layer. */
    ShimRequest launch(
            RunContext stage,
            Invocation invocation,
            boolean terminal,
            Map<String, SecretValue> secrets,
            Predicate<Mount.Volume> lasts)
            throws IOException, InterruptedException;

    @Override
    default ShimRequest furnish(RunContext stage, Map<String, SecretValue> secrets)
            throws IOException, InterruptedException {
        return launch(stage, stage.usual(), stage.spec().process().tty(), secrets, _ -> true)
                .withOpenInput(stage.spec().requireContainer().openInput());
    }

    @Override
    default ShimRequest furnishOnce(RunContext stage, OneOffRun copy, Invocation invocation, Path scratch)
            throws IOException, InterruptedException {
        return launch(
                        stage,
                        ContainerContext.once(stage, invocation),
                        invocation.terminal() != null,
                        copy.secrets(),
                        ContainerContext.lastingFor(copy))
                .onTerminal(invocation.terminal());
    }

    @Override
    default void adopt(LaunchRecord note) {
        resources().adopt(note);
    }

    @Override
    default boolean hasLeftovers(LaunchRecord note) {
        return resources().tenancies().isRunning(note.name());
    }

    @Override
    default void clearAway(LaunchRecord note) throws IOException, InterruptedException {
        resources().clearAway(note);
    }

    @Override
    default void destroy(InstanceId id) throws IOException, InterruptedException {
        resources().destroy(id);
    }
}
