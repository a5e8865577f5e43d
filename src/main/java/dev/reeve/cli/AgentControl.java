package dev.reeve.cli;

import dev.reeve.agent.Agent;
import dev.reeve.api.AgentClient;
import dev.reeve.api.AgentInfo;
import dev.reeve.daemon.Build;
import dev.reeve.daemon.DaemonControl;
import dev.reeve.daemon.DaemonException;
import dev.reeve.daemon.DaemonStatus;
import dev.reeve.daemon.Home;
import dev.reeve.image.Tags;
import dev.reeve.json.Json;
import dev.reeve.linux.Self;
import dev.reeve.manifest.Settings;
import dev.reeve.manifest.spec.InvalidValueException;
import dev.reeve.manifest.spec.Values;
import dev.reeve.preflight.HostChecks;
import dev.reeve.realm.Realm;
import dev.reeve.realm.Tools;
import dev.reeve.runtime.shim.Facilities;
import dev.reeve.vm.Machines;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.function.Predicate;

/** Starts, stops and finds the agent of the caller's home, from outside it. */
final class AgentControl {
    private static final String SYSTEMD = "REEVE_SYSTEMD";
    private static final List<String> HELD = List.of("--held");

    private final Context context;
    private final Home home;
    private final Build build = Build.current();
    private final AgentClient client;
    private final DaemonControl daemon;

    AgentControl(Context context) {
        this.context = context;
        this.home = context.home();
        this.client = new AgentClient(home.agentSocket());
        this.daemon = new DaemonControl(home.daemon("agent"), build.shim(), client::health);
    }

    /** Makes this process the agent. */
    void run(boolean detached, boolean held) throws InterruptedException {
        Agent.run(new Agent.Options(home, build, detached, held, asksSystemd()), Cli::runInAgent);
    }

    private boolean asksSystemd() {
        try {
            return Values.bool(context.caller().environment().getOrDefault(SYSTEMD, "true"));
        } catch (InvalidValueException invalid) {
            throw new InvalidValueException(SYSTEMD + ": " + invalid.getMessage());
        }
    }

    Settings settings() throws IOException {
        return Settings.read(home.agentSettings(), context.host());
    }

    /** As an agent that was started from here would find them. */
    HostChecks checks(Settings settings) throws IOException {
        Realm realm = realm(settings);
        return new HostChecks(realm, new Machines(realm, build, settings));
    }

    Tags tags() throws IOException {
        Settings settings = settings();
        return new Tags(realm(settings), settings, context.caller().environment());
    }

    private Realm realm(Settings settings) {
        return new Realm(
                facilities(settings),
                new Tools(settings.tools(), context.caller().environment().getOrDefault("PATH", "")));
    }

    private Facilities facilities(Settings settings) {
        return new Facilities(
                build.shim(),
                home,
                settings,
                "reeve-trial-" + ProcessHandle.current().pid(),
                asksSystemd());
    }

    DaemonStatus status() throws IOException, InterruptedException {
        return daemon.status();
    }

    /** Also replaces an agent of another build, which its services never notice, and boots services if that is due. */
    DaemonControl.Started start() throws IOException, InterruptedException {
        DaemonControl.Started started = start(List.of(), this::isThisBuild);
        if (started.alreadyRunning()) {
            client.boot();
        }
        return started;
    }

    private DaemonControl.Started start(List<String> options, Predicate<String> suits)
            throws IOException, InterruptedException {
        home.expectOwn();
        Settings _ = settings(); // a mistake in them must show before a working agent makes way
        List<String> arguments = new ArrayList<>(List.of("agent", "run", "--detached"));
        arguments.addAll(options);
        // The agent keeps only its own settings, and a PATH by which to find host tools.
        Map<String, String> environment = new HashMap<>(home.settings());
        environment.put("LC_ALL", "C.UTF-8");
        environment.put("PATH", context.caller().environment().getOrDefault("PATH", ""));
        environment.put(SYSTEMD, Boolean.toString(asksSystemd()));
        DaemonControl.Started started = daemon.start(build.java(arguments), environment, suits);
        started.replaced()
                .ifPresent(pid -> context.console()
                        .note("Replaced the agent (PID " + pid
                                + "), which was of another build or did not answer. Services kept running."));
        return started;
    }

    private boolean isThisBuild(String answer) {
        AgentInfo running = Json.read(answer, AgentInfo.class);
        if (!running.build().equals(build.id()) && !running.detached()) {
            throw new DaemonException(
                    "The agent (PID " + running.pid()
                            + ") is of another build, and runs in the foreground. Restart it there; its services keep running.");
        }
        return running.build().equals(build.id());
    }

    OptionalInt stop(boolean withServices) throws IOException, InterruptedException {
        if (!withServices || Files.notExists(home.state())) {
            return daemon.stop();
        }
        DaemonControl.Started started = start(HELD, _ -> true);
        client.halt();
        daemon.stop();
        return started.alreadyRunning() ? OptionalInt.of(started.daemon().pid()) : started.replaced();
    }

    void startAndHandBack() throws IOException, InterruptedException {
        start(HELD, this::isThisBuild);
        handBack();
    }

    /** A question brings back an agent that crashed, but not one that was stopped. */
    void findAndHandBack() throws IOException, InterruptedException {
        switch (daemon.settledStatus()) {
            case DaemonStatus.Healthy _ -> handBack();
            case DaemonStatus.Unhealthy(int pid, String reason) ->
                throw new DaemonException("The agent (PID " + pid + ") does not answer: " + reason
                        + ". `reeve agent start` replaces it, and services keep running.");
            case DaemonStatus.NotRunning(boolean crashed) -> {
                if (!crashed) {
                    throw new DaemonException("No agent is running at " + home.agentSocket()
                            + ". Start one with `reeve up` or `reeve agent start`.");
                }
                context.console().note("The agent had died. Starting another.");
                startAndHandBack();
            }
        }
    }

    /** This JVM becomes the thin client again, and so does not linger beside a long command. */
    private void handBack() throws IOException {
        List<String> command = new ArrayList<>(List.of(build.client().toString()));
        command.addAll(context.caller().arguments());
        Map<String, String> environment = new HashMap<>(context.caller().environment());
        environment.put("REEVE_HANDED_BACK", "1");
        context.console().flush();
        Self.exec(command, environment);
    }
}
