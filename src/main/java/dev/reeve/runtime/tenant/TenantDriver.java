package dev.reeve.runtime.tenant;

import static java.util.Objects.requireNonNull;

import dev.reeve.lifecycle.InstanceId;
import dev.reeve.manifest.spec.Mount;
import dev.reeve.manifest.spec.SecretValue;
import dev.reeve.runtime.Invocation;
import dev.reeve.runtime.OneOff;
import dev.reeve.runtime.shim.Driver;
import dev.reeve.runtime.shim.RunNote;
import dev.reeve.runtime.shim.ShimRequest;
import dev.reeve.runtime.shim.Stage;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.function.Predicate;

/** What the drivers of containers and of microVMs do alike. An instance keeps its addresses and volumes across the two. */
public interface TenantDriver extends Driver {
    Stores stores();

    /** {@code lasts} says which volumes outlast the writable layer. */
    ShimRequest launch(
            Stage stage,
            Invocation invocation,
            boolean terminal,
            Map<String, SecretValue> secrets,
            Predicate<Mount.Volume> lasts)
            throws IOException, InterruptedException;

    @Override
    default ShimRequest furnish(Stage stage, Map<String, SecretValue> secrets)
            throws IOException, InterruptedException {
        return launch(stage, stage.usual(), stage.spec().process().tty(), secrets, _ -> true)
                .withOpenInput(requireNonNull(stage.spec().container()).openInput());
    }

    @Override
    default ShimRequest furnishOnce(Stage stage, OneOff copy, Invocation invocation, Path scratch)
            throws IOException, InterruptedException {
        return launch(
                        stage,
                        Tenant.once(stage, invocation),
                        invocation.terminal() != null,
                        copy.secrets(),
                        Tenant.lastingFor(copy))
                .onTerminal(invocation.terminal());
    }

    @Override
    default void adopt(RunNote note) {
        stores().adopt(note);
    }

    @Override
    default boolean hasLeftovers(RunNote note) {
        return stores().tenancies().isRunning(note.name());
    }

    @Override
    default void clearAway(RunNote note) throws IOException, InterruptedException {
        stores().clearAway(note);
    }

    @Override
    default void destroy(InstanceId id) throws IOException, InterruptedException {
        stores().destroy(id);
    }
}
