package dev.reeve.host.daemon;

import dev.reeve.base.linux.FileLocks;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * Controls the keeper, a small process that starts a detached agent and restarts it after a crash. Its source is in
 * {@code src/main/c/keeper}.
 *
 * @param environment the agent's complete environment
 * @param pingPause the time between pings. An agent that misses three in a row is killed
 */
public record Keeper(DaemonFiles files, BuildDirectory build, Map<String, String> environment, Duration pingPause) {
    public static final List<String> START = List.of("agent", "run", "--detached");
    public static final List<String> START_HELD = List.of("agent", "run", "--detached", "--held");

    /** A restarted agent is held, because the first agent has already booted any services. */
    public static final List<String> RESTART = List.of("agent", "run", "--detached", "--held", "--restarted");

    /** Matches the watchdog interval under systemd. */
    private static final Duration PING_INTERVAL = Duration.ofSeconds(30);

    private static final String AGENT_REPLY_PREFIX = "said ";

    public Keeper(DaemonFiles files, BuildDirectory build, Map<String, String> environment) {
        this(files, build, environment, PING_INTERVAL);
    }

    static boolean runsFor(DaemonFiles files) throws IOException {
        return FileLocks.holder(files.keeperLock()).isPresent();
    }

    /** Returns the command for a launcher to run. The directory only identifies the keeper in {@code ps}. */
    List<String> command() {
        return List.of(
                build.keeper().toString(), "keep", String.valueOf(files.lock().getParent()));
    }

    /** Starts a keeper as a descendant of this process. It waits for a request. */
    public StartingKeeper startHere() throws IOException {
        return StartingKeeper.toChild(command());
    }

    /**
     * Makes a new keeper stop any old keeper and agent, and start an agent. Returns when that agent is ready.
     *
     * @param retry whether the keeper continues to retry after this method throws
     */
    public void startAgent(StartingKeeper keeper, boolean held, boolean retry) throws IOException {
        long logStart = Files.exists(files.log()) ? Files.size(files.log()) : 0;
        List<String> request = request();
        request.add("retry=" + retry);
        build.java(held ? START_HELD : START).forEach(argument -> request.add("first=" + argument));
        String answer = keeper.ask(request);
        if (answer.equals(AGENT_REPLY_PREFIX + DaemonProcess.READY)) {
            return;
        }
        String reason = switch (answer) {
            case "exited" -> "it exited." + DaemonLauncher.excerpt(files.log(), logStart);
            case "timeout" -> DaemonLauncher.timedOut(files.log(), logStart);
            case "" -> "its keeper exited." + DaemonLauncher.excerpt(files.log(), logStart);
            default -> answer.replaceFirst("^(" + AGENT_REPLY_PREFIX + "|error: )", "");
        };
        throw DaemonFailure.of("The " + files.name() + " did not start: " + reason);
    }

    /** Starts a keeper for this agent after its keeper has died. */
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
                "turn_lock=" + files.controlLock(),
                "log=" + files.log(),
                "start_timeout_ms=" + DaemonControl.START_TIMEOUT.toMillis(),
                "stop_grace_ms=" + DaemonControl.STOP_GRACE.toMillis(),
                "ping_ms=" + pingPause.toMillis()));
        build.java(RESTART).forEach(argument -> fields.add("later=" + argument));
        environment.forEach((name, value) -> fields.add("variable=" + name + "=" + value));
        return fields;
    }
}
