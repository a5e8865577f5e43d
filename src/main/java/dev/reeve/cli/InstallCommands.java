package dev.reeve.cli;

import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.SystemdScopes;
import dev.reeve.host.daemon.DaemonControl;
import dev.reeve.host.daemon.DaemonStatus;
import dev.reeve.host.daemon.DaemonUnit;
import dev.reeve.host.daemon.UnitTemplates;
import dev.reeve.manifest.settings.AgentSettings;
import dev.reeve.server.http.ServerControl;
import java.io.IOException;
import java.util.Optional;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The commands that give a daemon to systemd, and take it back. */
final class InstallCommands {
    private InstallCommands() {}

    abstract static class UnitCommand extends StandaloneCommand {
        @Option(
                names = "--user",
                order = 10,
                description = "In your own systemd, with lingering. It is implied unless you are root.")
        boolean user;

        /** {@code otherwise} says how to do without systemd. */
        void expectSystemd(CommandEnvironment context, String otherwise) {
            if (user && CurrentProcess.uid() == 0) {
                throw new InvalidValueException(
                        "root's daemons are the system's. Leave out --user, or run this as the user that it is for.");
            }
            if (!SystemdScopes.isSystemdRunning()) {
                throw new RefusedException(
                        ErrorCode.DAEMON_FAILED, "systemd does not run this machine, so it has no units. " + otherwise);
            }
            if (!UnitTemplates.areAllowedBy(context.caller().environment())) {
                throw new RefusedException(
                        ErrorCode.DAEMON_FAILED, UnitTemplates.SWITCH + " keeps Reeve from asking systemd. Unset it.");
            }
        }

        static void printInstalled(CommandEnvironment context, String headline, Optional<DaemonUnit> installed) {
            DaemonUnit unit = installed.orElseThrow(() -> new RefusedException(
                    ErrorCode.DAEMON_FAILED, "systemd enabled the unit in a directory where Reeve does not look."));
            context.console()
                    .result(String.join(
                            "\n",
                            headline,
                            "  unit  " + unit.service() + ", enabled in " + unit.directory(),
                            "  log   " + unit.journal().replace("`", "")));
        }
    }

    @Command(
            name = "install",
            description = {
                "Have systemd run the agent, boot services with the machine, and stop them in order at its shutdown.",
                "It takes over from an agent that runs. Services keep running."
            })
    static final class InstallAgent extends UnitCommand {
        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            expectSystemd(
                    context,
                    "Have your init system or cron's @reboot run `reeve agent start`, and at shutdown `reeve agent stop"
                            + " --stop-services`. In a container, make `reeve up --attach` its command.");
            AgentControl control = new AgentControl(context);
            AgentUnit agent = new AgentUnit(context);
            UnitTemplates units = agent.units();
            context.home().expectOwn();
            AgentSettings _ = control.settings();
            if (control.status() instanceof DaemonStatus.Healthy running
                    && !AgentControl.infoOf(running).detached()
                    && !SystemdScopes.runsIn(units.agentService(), running.pid())) {
                throw new RefusedException(
                        ErrorCode.DAEMON_FAILED,
                        "The agent (PID " + running.pid()
                                + ") runs in the foreground. Stop it there first; its services keep running.");
            }
            boolean _ = DaemonUnit.install(units, units.agent());
            printInstalled(context, AgentCommand.describe(control.start()), agent.installed());
            return 0;
        }
    }

    @Command(
            name = "uninstall",
            description = "Take the agent's units away. Services keep running, under an agent in the background.")
    static final class UninstallAgent extends UnitCommand {
        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            expectSystemd(context, "There is nothing to take away.");
            Optional<DaemonUnit> unit = new AgentUnit(context).installed();
            if (unit.isEmpty()) {
                context.console().result("Agent: not installed");
                return 0;
            }
            AgentControl control = new AgentControl(context);
            AgentSettings _ = control.settings();
            boolean ran = !(control.status() instanceof DaemonStatus.NotRunning);
            unit.get().uninstall();
            context.console().result("Agent: uninstalled; nothing starts services after a reboot");
            if (ran) {
                context.console().result(AgentCommand.describe(control.startWithoutSystemd()));
            }
            return 0;
        }
    }

    @Command(name = "install", description = "Have systemd hold the server's port and run it, from every boot.")
    static final class InstallServer extends UnitCommand {
        @Mixin
        ServerOptions.ForStart server = new ServerOptions.ForStart();

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            expectSystemd(context, "Have your init system run `reeve serve`, or cron's @reboot `reeve server start`.");
            server.useDatabase(context);
            ServerControl control = new ServerControl(server.of(context, null, true));
            DaemonControl.Started started = control.install();
            String state = started.alreadyRunning() ? "already running" : "started";
            printInstalled(context, ServerCommand.describe(state, control.describe(started.daemon())), control.unit());
            return 0;
        }
    }

    @Command(name = "uninstall", description = "Stop the server, and take its units away.")
    static final class UninstallServer extends UnitCommand {
        @Mixin
        ServerOptions server = new ServerOptions();

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            expectSystemd(context, "There is nothing to take away.");
            Optional<DaemonUnit> unit = server.control(context).unit();
            if (unit.isPresent()) {
                unit.get().uninstall();
            }
            context.console().result(unit.isPresent() ? "Server: stopped and uninstalled" : "Server: not installed");
            return 0;
        }
    }
}
