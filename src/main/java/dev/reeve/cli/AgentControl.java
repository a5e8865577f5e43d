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
import dev.reeve.host.daemon.DaemonFailure;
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

    /** Returns true for a keeper's fixed command lines, which skip the slow parser. */
    static boolean isKeeperStart(List<String> arguments) {
        return List.of(Keeper.START, Keeper.START_HELD, Keeper.RESTART).contains(arguments);
    }

    /** Makes this process the agent. */
    void run(boolean detached, boolean held) throws InterruptedException {
        boolean usesSystemd = UnitTemplates.areAllowedBy(context.variables());
        String path = context.variables().getOrDefault("PATH", "");
        Map<String, String> environment = new AgentEnvironment(home).of(usesSystemd, path);
        boolean restarted = context.caller().arguments().equals(Keeper.RESTART);
        Agent.run(new Agent.Options(home, build, detached, held, restarted, environment), Cli::runInAgent);
    }

    /** Makes this process the agent of a systemd unit. It replaces an agent that was started by hand. */
    void runAsUnit() throws IOException, InterruptedException {
        checkSettings();
        daemon(Optional.empty()).displace(other -> {
            boolean replaceable = infoOf(other).detached();
            if (replaceable) {
                requireUsableState();
            }
            return replaceable;
        });
        run(false, units.takeHold());
    }

    /** Throws if an agent of this build could not start on the current state, so that the running agent is kept. */
    private void requireUsableState() {
        try {
            new StateCheck(home).beforeReplacing();
        } catch (IOException failure) {
            String refusal = "The running agent was not replaced, because one of this build could not start: ";
            throw DaemonFailure.of(refusal + Errno.explain(failure) + ".", failure);
        }
    }

    AgentSettings settings() throws IOException {
        return AgentSettings.read(home.agentSettings(), context.host());
    }

    /** Throws if {@code agent.yaml} is invalid. Call this before stopping an agent that works. */
    void checkSettings() throws IOException {
        AgentSettings _ = settings();
    }

    DaemonStatus status() throws IOException, InterruptedException {
        return daemon(Optional.empty()).status();
    }

    /** Starts an agent or replaces one of another build. Then starts the services that are due after a boot. */
    DaemonControl.Started start() throws IOException, InterruptedException {
        DaemonControl.Started started = startThisBuild(false);
        if (started.alreadyRunning()) {
            client.boot();
        }
        return started;
    }

    /** Replaces a running agent of another build. Starts no services. */
    Optional<DaemonControl.Started> upgradeIfRunning() throws IOException, InterruptedException {
        return status() instanceof DaemonStatus.NotRunning ? Optional.empty() : Optional.of(startThisBuild(true));
    }

    /** If the unit is installed, an agent that systemd did not start is replaced too. */
    private DaemonControl.Started startThisBuild(boolean held) throws IOException, InterruptedException {
        Optional<DaemonUnit> unit = units.installed();
        DaemonControl.Started started = start(unit, held, running -> {
            AgentInfo info = infoOf(running);
            boolean same = info.build().equals(build.id());
            if (unit.filter(installed -> installed.runs(running.pid())).isPresent()) {
                return same;
            }
            if (!same && !info.detached()) {
                throw DaemonFailure.of(
                        "The agent (PID " + info.pid() + ") is from another build, and runs in the foreground."
                                + " Restart it where it was started. Its services keep running.");
            }
            return same && (!info.detached() || (unit.isEmpty() && !build.isOtherCopy(running.pid())));
        });
        if (unit.isPresent() && !infoOf(started.daemon()).build().equals(build.id())) {
            throw DaemonFailure.of(unit.get().service() + " does not run this build, " + build.id()
                    + ". Correct the ExecStart that `systemctl cat` shows for it.");
        }
        return started;
    }

    private DaemonControl.Started start(
            Optional<DaemonUnit> unit, boolean held, Predicate<DaemonStatus.Healthy> acceptable)
            throws IOException, InterruptedException {
        home.expectOwn();
        checkSettings();
        try (Closeable _ = held && unit.isPresent() ? units.hold(unit.get()) : null) {
            AgentLaunch launch = new AgentLaunch(home, build, context.variables(), held);
            DaemonControl.Started started = daemon(unit).start(launch, acceptable, this::requireUsableState);
            String why = unit.map(installed -> " with the one from " + installed.service())
                    .orElse(", which was from another build or did not answer");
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

    /** An empty {@code unit} bypasses systemd, which refuses to start anything during a shutdown. */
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

    /** Starts an agent after its unit has been uninstalled. */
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

    /** Finds the agent for a read-only command. Restarts an agent that crashed, but not one that was stopped. */
    DaemonStatus find() throws IOException, InterruptedException {
        DaemonStatus status = daemon(Optional.empty()).settledStatus();
        if (!(status instanceof DaemonStatus.NotRunning(boolean crashed))) {
            return status;
        }
        if (!crashed) {
            String advice = "Start one with `reeve up` or `reeve agent start`.";
            throw new RefusedException(
                    ErrorCode.AGENT_UNREACHABLE, "No agent is running at " + home.agentSocket() + ". " + advice);
        }
        context.console().note("The agent had died. Starting another.");
        return startThisBuild(true).daemon();
    }

    /** Replaces this JVM with the thin client, so that it does not hold memory during a long command. */
    private void handBack() throws IOException {
        List<String> command = new ArrayList<>(List.of(build.client().toString()));
        command.addAll(context.caller().arguments());
        Map<String, String> environment = new HashMap<>(context.variables());
        environment.put("REEVE_HANDED_BACK", "1");
        context.console().flush();
        CurrentProcess.exec(command, environment);
    }
}
