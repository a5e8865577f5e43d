package dev.reeve.host.daemon;

import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.linux.FileLocks;
import dev.reeve.base.value.Durations;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * The small process that starts a detached agent, and starts it again after a crash. {@code src/main/c/keeper} is its other
 * end.
 *
 * @param environment all of the agent's variables
 * @param pingPause an agent that misses three pings in a row is killed
 */
public record Keeper(DaemonFiles files, BuildDirectory build, Map<String, String> environment, Duration pingPause) {
    public static final List<String> START = List.of("agent", "run", "--detached");
    public static final List<String> START_HELD = List.of("agent", "run", "--detached", "--held");

    /** Held, because the first agent has booted services if that was wanted. */
    public static final List<String> RESTART = List.of("agent", "run", "--detached", "--held", "--restarted");

    /** As under systemd. */
    private static final Duration PING_PAUSE = Duration.ofSeconds(30);

    private static final String SAID = "said ";

    public Keeper(DaemonFiles files, BuildDirectory build, Map<String, String> environment) {
        this(files, build, environment, PING_PAUSE);
    }

    static boolean runsFor(DaemonFiles files) throws IOException {
        return FileLocks.holder(files.keeperLock()).isPresent();
    }

    /** What a launcher is asked to run. The directory is for whoever reads {@code ps}. */
    List<String> command() {
        return List.of(
                build.keeper().toString(), "keep", String.valueOf(files.lock().getParent()));
    }

    /** A keeper that is this process's descendant, and waits for its request. */
    public StartingKeeper startHere() throws IOException {
        return StartingKeeper.toChild(command());
    }

    /**
     * Has a new keeper end any other, and any agent, and start an agent. Returns once that is ready.
     *
     * @param retry whether it goes on trying if this throws
     */
    public void startAgent(StartingKeeper keeper, boolean held, boolean retry) throws IOException {
        long logStart = Files.exists(files.log()) ? Files.size(files.log()) : 0;
        List<String> request = request();
        request.add("retry=" + retry);
        build.java(held ? START_HELD : START).forEach(word -> request.add("first=" + word));
        String answer = keeper.ask(request);
        if (answer.equals(SAID + DaemonProcess.READY)) {
            return;
        }
        String reason = switch (answer) {
            case "exited" -> "it exited." + DaemonLauncher.excerpt(files.log(), logStart);
            case "timeout" ->
                "it was not ready within " + Durations.format(DaemonControl.START_TIMEOUT) + "."
                        + DaemonLauncher.excerpt(files.log(), logStart);
            case "" -> "its keeper exited." + DaemonLauncher.excerpt(files.log(), logStart);
            default -> answer.replaceFirst("^(" + SAID + "|error: )", "");
        };
        throw new RefusedException(ErrorCode.DAEMON_FAILED, "The " + files.name() + " did not start: " + reason);
    }

    /** For an agent whose keeper has died. */
    void adoptThisProcess() throws IOException {
        List<String> request = request();
        request.add("adopt=" + ProcessHandle.current().pid());
        try (StartingKeeper keeper = startHere()) {
            String answer = keeper.ask(request);
            if (!answer.equals("adopted")) {
                throw new IOException(answer.isEmpty() ? "it exited" : answer.replaceFirst("^error: ", ""));
            }
        }
    }

    private List<String> request() {
        List<String> fields = new ArrayList<>(List.of(
                "own_lock=" + files.keeperLock(),
                "socket=" + files.keeperSocket(),
                "agent_lock=" + files.lock(),
                "turn_lock=" + files.turnLock(),
                "log=" + files.log(),
                "start_timeout_ms=" + DaemonControl.START_TIMEOUT.toMillis(),
                "stop_grace_ms=" + DaemonControl.STOP_GRACE.toMillis(),
                "ping_ms=" + pingPause.toMillis()));
        build.java(RESTART).forEach(word -> fields.add("later=" + word));
        environment.forEach((name, value) -> fields.add("variable=" + name + "=" + value));
        return fields;
    }
}
