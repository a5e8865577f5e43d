package dev.reeve.host.shim.run;

import dev.reeve.host.shim.FailureClassifier;
import dev.reeve.host.shim.LaunchRecord;
import java.io.IOException;

/** Manages what was created for a run. Each method has only the record, because an earlier agent may have started the run. */
public interface RunHooks {
    RunHooks NONE = new RunHooks() {};

    /** Called first for each run of an earlier agent that has not been cleaned up. */
    default void adopt(LaunchRecord record) {}

    /** Returns true if a run that has ended still needs {@link #cleanUp}. */
    default boolean hasLeftovers(LaunchRecord record) {
        return false;
    }

    /** Called once the processes are gone. Must be idempotent, and accept a partly prepared run or one of an earlier boot. */
    default void cleanUp(LaunchRecord record) throws IOException, InterruptedException {}

    /** Interprets the exit status of a run. */
    default FailureClassifier exitClassifier() {
        return FailureClassifier.DEFAULT;
    }
}
