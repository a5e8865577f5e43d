package dev.reeve.core.lifecycle;

import dev.reeve.base.value.Signal;
import org.jspecify.annotations.Nullable;

/** How a run ended. */
public sealed interface RunOutcome {
    /**
     * The program's own end.
     *
     * @param code 128 plus the signal's number when a signal did it
     * @param mishap what befell it, which makes this a failure whatever the code; empty if nothing
     */
    record Exit(int code, @Nullable Signal signal, MonotonicTime at, Killer killer, String mishap)
            implements RunOutcome {
        /** The mishap of a run that Reeve stopped because the service whose network it shared had ended. */
        public static final String LOST_NETWORK = "lost the network that it shared";

        public Exit(int code, @Nullable Signal signal, MonotonicTime at, Killer killer) {
            this(code, signal, at, killer, "");
        }

        String describe() {
            if (killer == Killer.MEMORY_LIMIT) {
                return "ran out of memory, and was killed by the kernel";
            }
            if (!mishap.isEmpty()) {
                return mishap;
            }
            return signal == null ? "exited with code " + code : "was killed by " + signal;
        }
    }

    /** Which of its limits ended a run. */
    enum Killer {
        NONE,
        GRACE_PERIOD,
        MEMORY_LIMIT
    }

    /** The program was never reached. */
    record Refusal(String reason, boolean mayPass) implements RunOutcome {}

    /** The shim died, and the exit code with it. */
    record Loss() implements RunOutcome {}

    /**
     * Through no fault of the service: the launch was withdrawn, or the machine went down.
     *
     * @param exit how it had ended by itself before that, unseen by any agent; otherwise null
     */
    record Vanishing(@Nullable Exit exit) implements RunOutcome {
        public Vanishing() {
            this(null);
        }
    }
}
