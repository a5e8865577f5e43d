package dev.reeve.base.linux;

import java.io.IOException;
import java.util.List;
import java.util.Map;

/** Starts programs of the host, from argument lists and with no environment but what is given. */
public final class HostProgram {
    private HostProgram() {}

    public static Process start(List<String> command, Map<String, String> environment) throws IOException {
        return start(new ProcessBuilder(command), environment);
    }

    /** With this process's own standard streams. */
    public static Process startInForeground(List<String> command, Map<String, String> environment) throws IOException {
        return start(new ProcessBuilder(command).inheritIO(), environment);
    }

    /** The program shares this process's stdin and stderr. */
    public static Process startWithPipedOutput(List<String> command, Map<String, String> environment)
            throws IOException {
        return start(new ProcessBuilder(command).inheritIO().redirectOutput(ProcessBuilder.Redirect.PIPE), environment);
    }

    /** If JDK 25 cannot make its pipes, it closes two numbers from uninitialised memory, which may be in use. */
    static Process start(ProcessBuilder builder, Map<String, String> environment) throws IOException {
        DescriptorLimit.expectRoom();
        builder.environment().clear();
        builder.environment().putAll(environment);
        return builder.start();
    }
}
