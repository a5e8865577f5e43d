package dev.reeve.host.shim.run;

import dev.reeve.core.lifecycle.RunOutcome;
import dev.reeve.host.shim.LaunchRecord;
import dev.reeve.host.shim.ShimRequest;
import java.io.IOException;
import java.util.Optional;

/** The caller's part in one launch. The methods are called in this order, on the run's thread, and may block. */
public interface RunPreparer {
    /** Returns a reason not to launch, if there is one. A stop interrupts this. */
    default Optional<RunOutcome.LaunchFailed> preflight() {
        return Optional.empty();
    }

    RunSpec describe() throws IOException, InterruptedException;

    /** Creates what the run needs, and returns the request that starts it. A stop interrupts this. */
    ShimRequest prepare(LaunchRecord record) throws IOException, InterruptedException;
}
