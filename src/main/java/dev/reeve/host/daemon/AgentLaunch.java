package dev.reeve.host.daemon;

import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.Errno;
import dev.reeve.base.linux.FileLocks;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;

/**
 * Starts an agent under a new keeper, so that it inherits nothing from the calling command. The old keeper or a
 * service's shim starts the new keeper, because both have the last agent's process attributes.
 *
 * @param caller the command's variables
 * @param held whether the agent waits for the first change before it boots services
 */
public record AgentLaunch(ReeveHome home, BuildDirectory build, Map<String, String> caller, boolean held)
        implements DaemonControl.Launch {
    private static final Duration LAUNCHER_SEARCH_TIMEOUT = Duration.ofSeconds(12);

    @Override
    public OptionalInt replace(DaemonStatus found) throws IOException, InterruptedException {
        DaemonFiles files = home.daemon("agent");
        OptionalInt running = FileLocks.holder(files.lock());
        boolean wasStopped = found.equals(new DaemonStatus.NotRunning(false));
        boolean inside = EnclosingRun.exists(home, caller);
        boolean fresh = wasStopped && !inside;
        AgentEnvironment environment = new AgentEnvironment(home);
        Keeper keeper = new Keeper(
                files, build, fresh ? environment.forFreshStart(caller) : environment.forSuccessor(caller, running));
        // Only `agent start` after a stop inherits from its caller, for example to apply a new limits.conf.
        Optional<StartingKeeper> launched = fresh && !held ? Optional.empty() : throughLauncher(keeper);
        try (StartingKeeper connection =
                launched.isPresent() ? launched.get() : inside ? throughAgent(keeper, found) : keeper.startHere()) {
            keeper.startAgent(connection, held, !wasStopped);
        }
        return running;
    }

    private Optional<StartingKeeper> throughLauncher(Keeper keeper) throws IOException, InterruptedException {
        long deadline = CurrentProcess.monotonicMillis() + LAUNCHER_SEARCH_TIMEOUT.toMillis();
        Optional<StartingKeeper> connection = attempt(keeper.files().keeperSocket(), keeper);
        if (connection.isEmpty()) {
            for (Path instance : Directories.list(home.state().resolve("instances"))) {
                if (connection.isEmpty() && CurrentProcess.monotonicMillis() < deadline) {
                    connection = attempt(instance.resolve("launcher"), keeper);
                }
            }
        }
        return connection;
    }

    private static Optional<StartingKeeper> attempt(Path launcher, Keeper keeper) throws InterruptedException {
        try {
            return Optional.of(StartingKeeper.through(launcher, keeper.command()));
        } catch (IOException absentOrFrozen) {
            return Optional.empty();
        }
    }

    private StartingKeeper throughAgent(Keeper keeper, DaemonStatus found) throws InterruptedException {
        String refusal = "This command runs inside a service, and an agent that it started would end with that service."
                + " Run `reeve agent start` outside any service.";
        if (!(found instanceof DaemonStatus.Healthy agent)) {
            throw DaemonFailure.of(refusal);
        }
        try {
            return new OneOffLauncher(home, build).start(keeper, agent.pid());
        } catch (IOException failure) {
            String detail = " The old agent keeps running, and could not start the new one: " + Errno.reason(failure);
            throw DaemonFailure.of(refusal + detail + ".", failure);
        }
    }
}
