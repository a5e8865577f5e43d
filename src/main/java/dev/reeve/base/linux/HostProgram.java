package dev.reeve.base.linux;

import java.io.IOException;
import java.util.List;
import java.util.Map;

/** Starts host programs from argument lists, with only the given environment. */
public final class HostProgram {
    private HostProgram() {}

    public static Process start(List<String> command, Map<String, String> environment) throws IOException {
        return start(new ProcessBuilder(command), environment);
    }

    /** Starts a program that inherits this process's standard streams. */
    public static Process startInForeground(List<String> command, Map<String, String> environment) throws IOException {
        return start(new ProcessBuilder(command).inheritIO(), environment);
    }

    /** Starts a program that inherits this process's stdin and stderr. */
    public static Process startWithPipedOutput(List<String> command, Map<String, String> environment)
            throws IOException {
        return start(new ProcessBuilder(command).inheritIO().redirectOutput(ProcessBuilder.Redirect.PIPE), environment);
    }

    /** Checks for free descriptors first. If JDK 25 cannot create the pipes, it closes two arbitrary descriptors. */
    static Process start(ProcessBuilder builder, Map<String, String> environment) throws IOException {
        DescriptorLimit.requireAvailable();
        builder.environment().clear();
        builder.environment().putAll(environment);
        return builder.start();
    }
}
