package dev.reeve.manifest.spec;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * How to run a program, on the host or in a container.
 *
 * @param environment what the user declared
 * @param inherited the few variables taken from whoever ran {@code up}, or an image's; declared ones win
 * @param user {@code USER[:GROUP]}, by name or number; null for the agent's own
 */
public record ProcessSpec(
        CommandLine command,
        Map<String, String> environment,
        Map<String, String> inherited,
        String workingDir,
        @Nullable String user,
        boolean tty,
        List<Ulimit> ulimits,
        Signal stopSignal,
        Duration stopGracePeriod,
        LogLimits logging) {

    private static final String DEFAULT_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

    /** The service's {@code PATH}. */
    public String searchPath() {
        return environment.getOrDefault("PATH", inherited.getOrDefault("PATH", DEFAULT_PATH));
    }

    ProcessSpec running(CommandLine other) {
        return new ProcessSpec(
                other, environment, inherited, workingDir, user, tty, ulimits, stopSignal, stopGracePeriod, logging);
    }

    ProcessSpec inheriting(Map<String, String> variables) {
        return new ProcessSpec(
                command, environment, variables, workingDir, user, tty, ulimits, stopSignal, stopGracePeriod, logging);
    }

    ProcessSpec in(String folder) {
        return new ProcessSpec(
                command, environment, inherited, folder, user, tty, ulimits, stopSignal, stopGracePeriod, logging);
    }
}
