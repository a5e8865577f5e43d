package dev.reeve.base.linux;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;

/** Runs {@code systemctl} against the user's manager, or against the system manager for root. */
public final class Systemctl {
    private static final Duration MANAGER_TIMEOUT = Duration.ofSeconds(60);
    private static final Duration POLL_PAUSE = Duration.ofMillis(200);

    private Systemctl() {}

    /** Runs a command, waits for its job, and returns its output. A failure carries systemd's message. */
    public static String run(String... arguments) throws IOException, InterruptedException {
        Stream<String> prefix = Stream.of("systemctl", manager(), "--no-ask-password");
        return command(Stream.concat(prefix, Stream.of(arguments)).toList()).text();
    }

    public static String property(String unit, String name) throws IOException, InterruptedException {
        return run("show", "--value", "--property=" + name, unit);
    }

    /** Returns the unit search path, as systemd prints it. */
    public static String searchPath() throws IOException, InterruptedException {
        return run("show", "--value", "--property=UnitPath");
    }

    /** Makes this user's manager run from boot to shutdown, and waits until it responds. */
    public static void enableLingering() throws IOException, InterruptedException {
        command(List.of("loginctl", "--no-ask-password", "enable-linger", Integer.toString(CurrentProcess.uid())))
                .text();
        long deadline = CurrentProcess.monotonicMillis() + MANAGER_TIMEOUT.toMillis();
        while (!command(List.of("systemctl", manager(), "show-environment")).succeeds()
                && CurrentProcess.monotonicMillis() < deadline) {
            Thread.sleep(POLL_PAUSE);
        }
    }

    private static String manager() {
        return CurrentProcess.uid() == 0 ? "--system" : "--user";
    }

    private static HostCommand command(List<String> arguments) {
        return new HostCommand(arguments, SystemdScopes.environment(), Path.of("/"));
    }
}
