package dev.reeve.cli;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.SystemdScopes;
import dev.reeve.host.daemon.DaemonControl;
import dev.reeve.host.daemon.DaemonFailure;
import dev.reeve.host.daemon.DaemonStatus;
import dev.reeve.host.daemon.DaemonUnit;
import dev.reeve.host.daemon.UnitTemplates;
import dev.reeve.server.http.ServerControl;
import java.io.IOException;
import java.util.Optional;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The commands that install and uninstall the systemd units of the agent and the server. */
final class InstallCommands {
    private InstallCommands() {}

    abstract static class UnitCommand extends ExecutableCommand {
        @Option(
                names = "--user",
                order = 10,
                description = "Use your user's systemd, with lingering. Implied unless you are root.")
        boolean user;

        /** {@code otherwise} says how to do without systemd. */
        void requireSystemd(CommandEnvironment context, String otherwise) {
            if (user && CurrentProcess.uid() == 0) {
                throw new InvalidValueException(
                        "root installs system units. Leave out --user, or run this as the intended user.");
            }
            if (!SystemdScopes.isSystemdRunning()) {
                throw DaemonFailure.of("systemd is not running on this machine. " + otherwise);
            }
            if (!UnitTemplates.areAllowedBy(context.variables())) {
                throw DaemonFailure.of(UnitTemplates.SWITCH + " disables the use of systemd. Unset it.");
            }
        }

        static void printInstalled(CommandEnvironment context, String headline, Optional<DaemonUnit> installed) {
            DaemonUnit unit = installed.orElseThrow(
                    () -> DaemonFailure.of("systemd enabled the unit in a directory that Reeve does not search."));
            Console console = context.console();
            console.result(headline);
            console.result("  unit  " + unit.service() + ", enabled in " + unit.path());
            console.result("  log   " + unit.journal().replace("`", ""));
        }
    }

    @Command(
            name = "install",
            description = {
                "Run the agent under systemd, so that services start at boot and stop in order at shutdown.",
                "Replaces a running agent. Services keep running."
            })
    static final class InstallAgent extends UnitCommand {
        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            requireSystemd(
                    context,
                    "Have your init system or cron's @reboot run `reeve agent start`, and at shutdown `reeve agent stop"
                            + " --stop-services`. In a container, make `reeve up --attach` its command.");
            AgentControl control = new AgentControl(context);
            AgentUnit agent = new AgentUnit(context);
            UnitTemplates units = agent.units();
            context.home().expectOwn();
            control.checkSettings();
            if (control.status() instanceof DaemonStatus.Healthy running
                    && !AgentControl.infoOf(running).detached()
                    && !SystemdScopes.runsIn(units.agentService(), running.pid())) {
                throw DaemonFailure.of("The agent (PID " + running.pid()
                        + ") runs in the foreground. Stop it first. Its services keep running.");
            }
            boolean _ = DaemonUnit.install(units, units.agent());
            printInstalled(context, AgentCommand.describe(control.start()), agent.installed());
            return 0;
        }
    }

    @Command(
            name = "uninstall",
            description = "Remove the agent's systemd units. Services keep running under a background agent.")
    static final class UninstallAgent extends UnitCommand {
        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            requireSystemd(context, "There is nothing to uninstall.");
            Optional<DaemonUnit> unit = new AgentUnit(context).installed();
            if (unit.isEmpty()) {
                context.console().result("Agent: not installed");
                return 0;
            }
            AgentControl control = new AgentControl(context);
            control.checkSettings();
            boolean ran = !(control.status() instanceof DaemonStatus.NotRunning);
            unit.get().uninstall();
            context.console().result("Agent: uninstalled; nothing starts services after a reboot");
            if (ran) {
                context.console().result(AgentCommand.describe(control.startWithoutSystemd()));
            }
            return 0;
        }
    }

    @Command(name = "install", description = "Run the server under systemd, with socket activation, at every boot.")
    static final class InstallServer extends UnitCommand {
        @Mixin
        ServerOptions.ForStart server = new ServerOptions.ForStart();

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            requireSystemd(context, "Have your init system run `reeve serve`, or cron's @reboot `reeve server start`.");
            server.useDatabase(context);
            ServerControl control = new ServerControl(server.of(context, server.bind, null, true));
            DaemonControl.Started started = control.install();
            String headline = ServerCommand.describe(started.state(), control.describe(started.daemon()));
            printInstalled(context, headline, control.unit());
            return 0;
        }
    }

    @Command(name = "uninstall", description = "Stop the server, and remove its systemd units.")
    static final class UninstallServer extends UnitCommand {
        @Mixin
        ServerOptions server = new ServerOptions();

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            requireSystemd(context, "There is nothing to uninstall.");
            Optional<DaemonUnit> unit = server.control(context).unit();
            if (unit.isPresent()) {
                unit.get().uninstall();
            }
            context.console().result(unit.isPresent() ? "Server: stopped and uninstalled" : "Server: not installed");
            return 0;
        }
    }
}
