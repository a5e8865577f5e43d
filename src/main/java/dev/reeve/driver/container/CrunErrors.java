package dev.reeve.driver.container;

import dev.reeve.host.shim.FailureClassifier;
import dev.reeve.host.shim.LaunchFailure;
import dev.reeve.host.shim.ShimSession;
import java.util.OptionalInt;
import java.util.regex.Pattern;

/** Reads crun's error messages, which are the only sign of why a container's command did not start. */
final class CrunErrors implements FailureClassifier {
    private static final Pattern COMMAND_FAULT =
            Pattern.compile("executable|not found in|exec container process|chdir");
    private static final Pattern NOT_FOUND =
            Pattern.compile("(executable file|cannot find|exec container process|^exec:).*No such file");
    private static final Pattern EXEC_FAILED = Pattern.compile("exec container process|^exec: ");
    private static final Pattern ONLY_AN_EXEC_ERROR =
            Pattern.compile(".{0,60}(exec container process|\\(catatonit:\\d+\\): failed to exec pid1)\\V*\\s*");

    @Override
    public boolean isCommandFault(LaunchFailure failure) {
        return COMMAND_FAULT.matcher(failure.log()).find();
    }

    @Override
    public boolean isNotFound(LaunchFailure failure) {
        return DEFAULT.isNotFound(failure) || NOT_FOUND.matcher(failure.log()).find();
    }

    /** crun reports success before it calls exec, which can still fail, as for a script whose interpreter is missing. */
    @Override
    public boolean neverRan(LaunchFailure failure) {
        return DEFAULT.neverRan(failure) || EXEC_FAILED.matcher(failure.log()).find();
    }

    /** When their exec fails, crun and catatonit exit with code 1, and their message is the command's only output. */
    @Override
    public OptionalInt lateFailureCode(int code, String output) {
        if (code != 1 || !ONLY_AN_EXEC_ERROR.matcher(output).matches()) {
            return OptionalInt.empty();
        }
        return OptionalInt.of(output.contains("No such file") ? ShimSession.NOT_FOUND : ShimSession.NOT_RUNNABLE);
    }
}
