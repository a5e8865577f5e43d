package dev.reeve.lifecycle;

import dev.reeve.manifest.spec.Signal;
import org.jspecify.annotations.Nullable;

/** How a run ended. */
public sealed interface Ending {
    /** {@code code} is 128 plus the signal's number when a signal did it. */
    record Exit(int code, @Nullable Signal signal, Moment at, boolean graceExpired) implements Ending {
        String describe() {
            return signal == null ? "exited with code " + code : "was killed by " + signal;
        }
    }

    /** The program was never reached. */
    record Refusal(String reason, boolean mayPass) implements Ending {}

    /** The shim died, and the exit code with it. */
    record Loss() implements Ending {}

    /** Through no fault of the service: the launch was withdrawn, or the machine went down. */
    record Vanishing() implements Ending {}
}
