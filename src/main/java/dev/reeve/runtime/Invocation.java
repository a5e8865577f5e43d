package dev.reeve.runtime;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A command to run in a service's place.
 *
 * @param command empty for the service's own
 * @param environment laid over the service's
 * @param workingDir null for the service's
 * @param terminal null for pipes
 */
public record Invocation(
        List<String> command,
        Map<String, String> environment,
        @Nullable String workingDir,
        @Nullable Size terminal) {
    public record Size(int columns, int rows) {}

    /** With this command, if it has none. */
    public Invocation orElse(List<String> usual) {
        return command.isEmpty() ? new Invocation(usual, environment, workingDir, terminal) : this;
    }
}
