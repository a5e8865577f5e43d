package dev.reeve.linux;

import java.io.IOException;
import java.util.List;
import java.util.Map;

/** Starts programs of the host, from argument lists and with no environment but what is given. */
public final class HostProgram {
    private HostProgram() {}

    public static Process start(List<String> command, Map<String, String> environment) throws IOException {
        ProcessBuilder builder = new ProcessBuilder(command);
        builder.environment().clear();
        builder.environment().putAll(environment);
        return builder.start();
    }
}
