package dev.reeve.host.shim;

import dev.reeve.manifest.spec.SecretValue;
import dev.reeve.manifest.spec.ServiceSpec;
import java.io.IOException;
import java.util.Map;

/** Makes what one kind of run needs beside its cgroups, and takes it away again. */
public interface RunPreparer {
    default RunLimits bounds(ServiceSpec spec) throws IOException, InterruptedException {
        return new RunLimits(
                spec.limits(), spec.process().stopSignal(), spec.process().stopGracePeriod());
    }

    /** The note has been recorded. Whatever this makes must be found again by it. */
    ShimRequest furnish(RunContext stage, Map<String, SecretValue> secrets) throws IOException, InterruptedException;

    /** For a run of an earlier agent that has not been cleared away, before anything else is done with it. */
    default void adopt(LaunchRecord note) {}

    /** Whether a run that is over has left something for {@link #clearAway}. */
    default boolean hasLeftovers(LaunchRecord note) {
        return false;
    }

    /** After a run's processes are gone. It may be of an earlier boot, or have been furnished in part. Safe to repeat. */
    default void clearAway(LaunchRecord note) throws IOException, InterruptedException {}
}
