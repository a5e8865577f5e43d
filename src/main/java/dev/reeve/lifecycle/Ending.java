package dev.reeve.lifecycle;

import dev.reeve.manifest.spec.Signal;
import org.jspecify.annotations.Nullable;

/** How a run ended. */
public sealed interface Ending {
    /** {@code code} is 128 plus the signal's number when a signal did it. */
    record Exit(int code, @Nullable Signal signal, Moment at, Killer killer) implements Ending {
        String describe() {
            if (killer == Killer.MEMORY_LIMIT) {
                return "ran out of memory, and was killed by the kernel";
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
    record Refusal(String reason, boolean mayPass) implements Ending {}

    /** The shim died, and the exit code with it. */
    record Loss() implements Ending {}

    /** Through no fault of the service: the launch was withdrawn, or the machine went down. */
    record Vanishing() implements Ending {}
}
