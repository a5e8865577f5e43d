package dev.reeve.core.lifecycle;

import dev.reeve.base.value.Signal;
import org.jspecify.annotations.Nullable;

/** How a run ended. */
public sealed interface RunOutcome {
    /**
     * The program exited or was killed.
     *
     * @param code the exit code, or 128 plus the number of the signal that killed it
     * @param fault a problem that makes this a failure whatever the code; normally empty
     */
    record Exit(int code, @Nullable Signal signal, MonotonicTime at, Killer killer, String fault)
            implements RunOutcome {
        /** The fault of a run that Reeve stopped because the service whose network it shared had ended. */
        public static final String LOST_NETWORK = "lost the network that it shared";

        public Exit(int code, @Nullable Signal signal, MonotonicTime at, Killer killer) {
            this(code, signal, at, killer, "");
        }
    }

    /** The limit that caused a run to be killed. */
    enum Killer {
        NONE,
        GRACE_PERIOD,
        MEMORY_LIMIT
    }

    /** The program could not be started. {@code retryable} is true if the cause may be temporary. */
    record LaunchFailed(String reason, boolean retryable) implements RunOutcome {}

    /** The shim died, so the exit code is unknown. */
    record ShimLost() implements RunOutcome {}

    /**
     * The run ended through no fault of the service: its launch was withdrawn, or the machine went down.
     *
     * @param exit how the run had already exited, if no agent saw that; otherwise null
     */
    record Aborted(@Nullable Exit exit) implements RunOutcome {
        public Aborted() {
            this(null);
        }
    }
}
