package dev.reeve.base.linux;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;

/** Orders and questions for the systemd of this process's user, which for root is the system's. */
public final class Systemctl {
    private static final Duration MANAGER_TIMEOUT = Duration.ofSeconds(60);
    private static final Duration POLL_PAUSE = Duration.ofMillis(200);

    private Systemctl() {}

    /** Returns its output once its job is done. Fails in systemd's own words. */
    public static String run(String... arguments) throws IOException, InterruptedException {
        return command(Stream.concat(Stream.of("systemctl", manager(), "--no-ask-password"), Stream.of(arguments))
                        .toList())
                .text();
    }

    public static String property(String unit, String name) throws IOException, InterruptedException {
        return run("show", "--value", "--property=" + name, unit);
    }

    /** The directories in which it looks for units, as it prints them. */
    public static String searchPath() throws IOException, InterruptedException {
        return run("show", "--value", "--property=UnitPath");
    }

    /** Has this user's manager run from boot to shutdown, and returns once it answers. */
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

    private static HostCommand command(List<String> words) {
        return new HostCommand(words, SystemdScopes.environment(), Path.of("/"));
    }
}
