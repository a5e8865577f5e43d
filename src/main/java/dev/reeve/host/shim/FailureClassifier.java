package dev.reeve.host.shim;

import dev.reeve.base.linux.Errno;
import dev.reeve.core.lifecycle.RunOutcome;
import java.util.OptionalInt;
import java.util.Set;

/**
 * Interprets a shim's report of a failure. The defaults suit a command that the shim runs directly. A driver that starts
 * its commands through another program overrides them to read that program's errors.
 */
public interface FailureClassifier {
    FailureClassifier DEFAULT = new FailureClassifier() {};

    /** Returns true if the command itself is at fault, and not Reeve or the host. */
    default boolean isCommandFault(LaunchFailure failure) {
        return Set.of("exec", "working_dir").contains(failure.step()) && !failure.isShortage();
    }

    default boolean isNotFound(LaunchFailure failure) {
        return failure.step().equals("exec") && failure.errno() == Errno.ENOENT;
    }

    /** Returns true if the command never ran. The failure's step is empty if the shim saw no error. */
    default boolean neverRan(LaunchFailure failure) {
        return !failure.step().isEmpty();
    }

    /** Returns 126 or 127 if the exit code and the start of the output show that the command never ran. */
    default OptionalInt lateFailureCode(int code, String output) {
        return OptionalInt.empty();
    }

    /** Returns true if the {@code cause} in an exit status means that the run was killed for not stopping in time. */
    default boolean isStopTimeout(String cause) {
        return cause.equals("grace");
    }

    /** Describes the {@code cause} in an exit status. Returns an empty string for an ordinary exit. */
    default String describeCause(String cause, int detail) {
        return switch (cause) {
            case "", "none", "oom", "grace" -> "";
            case "network" -> RunOutcome.Exit.LOST_NETWORK;
            default -> "ended abnormally (" + cause + ")";
        };
    }
}
