package dev.reeve.manifest.spec;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.reeve.base.value.Signal;
import dev.reeve.base.value.Ulimit;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * How to run a program, on the host or in a container.
 *
 * @param environment what the user declared
 * @param unset the names that the user listed and that have no value. They remove an image's variables
 * @param inherited the few variables from the caller of {@code up}, or the image's; declared ones win
 * @param user {@code USER[:GROUP]}, by name or number; null for the agent's user
 * @param openInput whether a host process's input stays open; null in a container, and if stored by a version that ignored {@code stdin_open}
 * @param stopAsGroup whether the stop signal goes to the main process's whole process group
 */
public record ProcessSpec(
        CommandLine command,
        Map<String, String> environment,
        @JsonInclude(JsonInclude.Include.NON_EMPTY) Set<String> unset,
        Map<String, String> inherited,
        String workingDir,
        @Nullable String user,
        boolean tty,
        List<Ulimit> ulimits,
        Signal stopSignal,
        Duration stopGracePeriod,
        LogLimits logging,
        @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable Boolean openInput,
        @JsonInclude(JsonInclude.Include.NON_DEFAULT) boolean stopAsGroup) {
    private static final String DEFAULT_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

    public ProcessSpec {
        unset = requireNonNullElse(unset, Set.of()); // stored only where there are some
    }

    public boolean keepsInputOpen() {
        return openInput != null && openInput;
    }

    public String searchPath() {
        return environment.getOrDefault("PATH", inherited.getOrDefault("PATH", DEFAULT_PATH));
    }

    ProcessSpec withCommand(CommandLine other) {
        return with(other, inherited, workingDir);
    }

    ProcessSpec withInherited(Map<String, String> variables) {
        return with(command, variables, workingDir);
    }

    ProcessSpec withWorkingDir(String directory) {
        return with(command, inherited, directory);
    }

    private ProcessSpec with(CommandLine newCommand, Map<String, String> newInherited, String newWorkingDir) {
        return new ProcessSpec(
                newCommand,
                environment,
                unset,
                newInherited,
                newWorkingDir,
                user,
                tty,
                ulimits,
                stopSignal,
                stopGracePeriod,
                logging,
                openInput,
                stopAsGroup);
    }
}
