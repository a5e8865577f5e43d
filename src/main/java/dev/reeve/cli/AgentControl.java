package dev.reeve.cli;

import dev.reeve.agent.Agent;
import dev.reeve.agent.recovery.StateCheck;
import dev.reeve.api.AgentInfo;
import dev.reeve.api.rest.AgentClient;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.json.Json;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.Errno;
import dev.reeve.host.daemon.AgentEnvironment;
import dev.reeve.host.daemon.AgentLaunch;
import dev.reeve.host.daemon.BuildDirectory;
import dev.reeve.host.daemon.DaemonControl;
import dev.reeve.host.daemon.DaemonStatus;
import dev.reeve.host.daemon.DaemonUnit;
import dev.reeve.host.daemon.Keeper;
import dev.reeve.host.daemon.ReeveHome;
import dev.reeve.host.daemon.UnitTemplates;
import dev.reeve.manifest.settings.AgentSettings;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.Predicate;

/** Starts, stops and finds the agent of the caller's home, from outside it. */
final class AgentControl {
    private final CommandEnvironment context;
    private final ReeveHome home;
    private final BuildDirectory build = BuildDirectory.current();
    private final AgentClient client;
    private final AgentUnit units;

    AgentControl(CommandEnvironment context) {
        this.context = context;
        this.home = context.home();
        this.client = new AgentClient(home.agentSocket());
        this.units = new AgentUnit(context);
    }

    private DaemonControl daemon(Optional<DaemonUnit> unit) {
        return new DaemonControl(home.daemon("agent"), build.shim(), client::health, unit);
    }

    /** Whether a keeper wrote the command line, which then need not wait for a parser. */
    static boolean isKeeperStart(List<String> arguments) {
        return List.of(Keeper.START, Keeper.START_HELD, Keeper.RESTART).contains(arguments);
    }

    /** Makes this process the agent. */
    void run(boolean detached, boolean held) throws InterruptedException {
        Map<String, String> environment = new AgentEnvironment(home)
                .of(usesSystemd(), context.caller().environment().getOrDefault("PATH", ""));
        boolean restarted = context.caller().arguments().equals(Keeper.RESTART);
        Agent.run(new Agent.Options(home, build, detached, held, restarted, environment), Cli::runInAgent);
    }

    /** The same for systemd, which takes over from an agent that was started by hand. */
    void runAsUnit() throws IOException, InterruptedException {
        AgentSettings _ = settings(); // a mistake in them must show before a working agent makes way
        daemon(Optional.empty()).displace(other -> {
            boolean yields = infoOf(other).detached();
            if (yields) {
                expectUsableState();
            }
            return yields;
        });
        run(false, units.takeHold());
    }

    /** Throws unless an agent of this build can start on the state of the one that runs, which must otherwise stay. */
    private void expectUsableState() {
        try {
            new StateCheck(home).beforeReplacing();
        } catch (IOException failure) {
            throw new RefusedException(
                    ErrorCode.DAEMON_FAILED,
                    "The running agent was not replaced, because one of this build could not start: "
                            + Errno.explain(failure) + ".",
                    failure);
        }
    }

    private boolean usesSystemd() {
        return UnitTemplates.areAllowedBy(context.caller().environment());
    }

    AgentSettings settings() throws IOException {
        return AgentSettings.read(home.agentSettings(), context.host());
    }

    DaemonStatus status() throws IOException, InterruptedException {
        return daemon(Optional.empty()).status();
    }

    /** Also replaces an agent of another build, which its services never notice, and boots services if that is due. */
    DaemonControl.Started start() throws IOException, InterruptedException {
        DaemonControl.Started started = startThisBuild(false);
        if (started.alreadyRunning()) {
            client.boot();
        }
        return started;
    }

    /** Has an agent that runs be of this build. It boots nothing. */
    Optional<DaemonControl.Started> upgradeIfRunning() throws IOException, InterruptedException {
        return status() instanceof DaemonStatus.NotRunning ? Optional.empty() : Optional.of(startThisBuild(true));
    }

    /** Where the unit is installed, only the agent that it runs will do. */
    private DaemonControl.Started startThisBuild(boolean held) throws IOException, InterruptedException {
        Optional<DaemonUnit> unit = units.installed();
        DaemonControl.Started started = start(unit, held, running -> {
            AgentInfo info = infoOf(running);
            boolean same = info.build().equals(build.id());
            if (unit.filter(installed -> installed.runs(running.pid())).isPresent()) {
                return same;
            }
            if (!same && !info.detached()) {
                throw new RefusedException(
                        ErrorCode.DAEMON_FAILED,
                        "The agent (PID " + info.pid()
                                + ") is of another build, and runs in the foreground. Restart it there; its services keep running.");
            }
            return same && (!info.detached() || (unit.isEmpty() && !build.isOtherCopy(running.pid())));
        });
        if (unit.isPresent() && !infoOf(started.daemon()).build().equals(build.id())) {
            throw new RefusedException(
                    ErrorCode.DAEMON_FAILED,
                    unit.get().service() + " runs another build than this one, " + build.id()
                            + ". Correct the ExecStart that `systemctl cat` shows for it.");
        }
        return started;
    }

    private DaemonControl.Started start(Optional<DaemonUnit> unit, boolean held, Predicate<DaemonStatus.Healthy> suits)
            throws IOException, InterruptedException {
        home.expectOwn();
        AgentSettings _ = settings(); // a mistake in them must show before a working agent makes way
        try (Closeable _ = held && unit.isPresent() ? units.hold(unit.get()) : null) {
            AgentLaunch launch = new AgentLaunch(home, build, context.caller().environment(), held);
            DaemonControl.Started started = daemon(unit).start(launch, suits, this::expectUsableState);
            String why = unit.map(installed -> " with the one of " + installed.service())
                    .orElse(", which was of another build or did not answer");
            started.replaced()
                    .ifPresent(pid -> context.console()
                            .note("Replaced the agent (PID " + pid + ")" + why + ". Services kept running."));
            return started;
        }
    }

    static AgentInfo infoOf(DaemonStatus.Healthy agent) {
        return Json.read(agent.answer(), AgentInfo.class);
    }

    OptionalInt stop(boolean withServices) throws IOException, InterruptedException {
        return stop(withServices, units.installed());
    }

    /** Without {@code unit} it asks nothing of systemd, which starts nothing while the machine shuts down. */
    OptionalInt stop(boolean withServices, Optional<DaemonUnit> unit) throws IOException, InterruptedException {
        if (!withServices || Files.notExists(home.state())) {
            return daemon(unit).stop();
        }
        DaemonControl.Started started = start(unit, true, _ -> true);
        client.halt();
        daemon(unit).stop();
        return started.alreadyRunning() ? OptionalInt.of(started.daemon().pid()) : started.replaced();
    }

    void startAndHandBack() throws IOException, InterruptedException {
        startThisBuild(true);
        handBack();
    }

    /** For an agent that systemd no longer runs. */
    DaemonControl.Started startWithoutSystemd() throws IOException, InterruptedException {
        return start(Optional.empty(), true, _ -> true);
    }

    void findAndHandBack() throws IOException, InterruptedException {
        if (find() instanceof DaemonStatus.Unhealthy(int pid, String reason)) {
            throw new RefusedException(
                    ErrorCode.AGENT_UNREACHABLE,
                    "The agent (PID " + pid + ") does not answer: " + reason
                            + ". `reeve agent start` replaces it, and services keep running.");
        }
        handBack();
    }

    /** A question brings back an agent that crashed, but not one that was stopped. */
    DaemonStatus find() throws IOException, InterruptedException {
        DaemonStatus status = daemon(Optional.empty()).settledStatus();
        if (!(status instanceof DaemonStatus.NotRunning(boolean crashed))) {
            return status;
        }
        if (!crashed) {
            throw new RefusedException(
                    ErrorCode.AGENT_UNREACHABLE,
                    "No agent is running at " + home.agentSocket()
                            + ". Start one with `reeve up` or `reeve agent start`.");
        }
        context.console().note("The agent had died. Starting another.");
        return startThisBuild(true).daemon();
    }

    /** This JVM becomes the thin client again, and so does not linger beside a long command. */
    private void handBack() throws IOException {
        List<String> command = new ArrayList<>(List.of(build.client().toString()));
        command.addAll(context.caller().arguments());
        Map<String, String> environment = new HashMap<>(context.caller().environment());
        environment.put("REEVE_HANDED_BACK", "1");
        context.console().flush();
        CurrentProcess.exec(command, environment);
    }
}
