package dev.reeve.cli;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.api.AgentInfo;
import dev.reeve.base.json.Json;
import dev.reeve.base.value.Durations;
import dev.reeve.host.daemon.DaemonControl;
import dev.reeve.host.daemon.DaemonStatus;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "agent",
        description = "Manage the agent, the daemon that supervises services.",
        subcommands = {
            AgentCommand.Start.class,
            AgentCommand.Stop.class,
            AgentCommand.Status.class,
            AgentCommand.Foreground.class,
            RepairCommand.class,
            InstallCommands.InstallAgent.class,
            InstallCommands.UninstallAgent.class,
            MembershipCommands.Join.class,
            MembershipCommands.Leave.class
        },
        footer = """

                Examples:
                  reeve agent start                   After a reboot, also starts the services
                  reeve agent install                 Let systemd start it at every boot
                  reeve agent stop --stop-services""")
final class AgentCommand extends ParentCommand {
    /** {@code agent} is set if the agent is healthy, and {@code reason} if it runs but is not. */
    record Report(
            boolean running,
            boolean healthy,
            @Nullable Integer pid,
            @Nullable String reason,
            @Nullable AgentInfo agent) {
        static Report of(DaemonStatus status) {
            return switch (status) {
                case DaemonStatus.NotRunning _ -> new Report(false, false, null, null, null);
                case DaemonStatus.Unhealthy(int pid, String reason) -> new Report(true, false, pid, reason, null);
                case DaemonStatus.Healthy(int pid, String answer) ->
                    new Report(true, true, pid, null, Json.read(answer, AgentInfo.class));
            };
        }
    }

    /** The result of stopping the agent or a server. {@code stopped} is false if it was not running. */
    record StopReport(boolean stopped, @Nullable Integer pid) {
        StopReport(OptionalInt pid) {
            this(pid.isPresent(), pid.isPresent() ? pid.getAsInt() : null);
        }

        String describe() {
            return stopped ? "stopped (PID " + pid + ")" : "not running";
        }
    }

    @Command(
            name = "start",
            description = "Start the agent in the background, unless a healthy one of this build runs.")
    static final class Start extends ReportingCommand {
        @Option(
                names = "--if-running",
                description = "Only replace a running agent of another build, as after an upgrade.")
        boolean ifRunning;

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            AgentControl control = new AgentControl(context);
            Optional<DaemonControl.Started> started =
                    ifRunning ? control.upgradeIfRunning() : Optional.of(control.start());
            DaemonStatus status = started.isPresent() ? started.get().daemon() : new DaemonStatus.NotRunning(false);
            String text = started.map(AgentCommand::describe).orElse("Agent: not running");
            return report(context, Report.of(status), text);
        }
    }

    static String describe(DaemonControl.Started started) {
        return "Agent: " + started.state() + " (PID " + started.daemon().pid() + ")";
    }

    @Command(name = "stop", description = "Stop the agent. Services keep running, and the next agent adopts them.")
    static final class Stop extends ReportingCommand {
        @Option(
                names = "--stop-services",
                description = "Stop all services first. The next agent starts them, as after a reboot.")
        boolean stopServices;

        /** For the unit that stops services at a shutdown. */
        @Option(names = "--unit", hidden = true)
        boolean unit;

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            AgentControl control = new AgentControl(context);
            OptionalInt pid = unit ? control.stop(stopServices, Optional.empty()) : control.stop(stopServices);
            StopReport result = new StopReport(pid);
            return report(
                    context,
                    result,
                    "Agent: " + result.describe() + (stopServices ? "; all services are stopped" : ""));
        }
    }

    @Command(
            name = "status",
            description = "Check the agent. Exits 0 if it is healthy, 1 if it is not running, 2 if it does not answer.")
    static final class Status extends ReportingCommand {
        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            Report status = Report.of(new AgentControl(context).status());
            report(context, status, describe(status));
            return context.console().failUnlessHealthy("agent", status.running(), status.reason());
        }

        private static String describe(Report status) {
            AgentInfo agent = status.agent();
            if (agent == null) {
                return status.running()
                        ? "Agent: running (PID " + status.pid() + ") but not healthy: " + status.reason()
                        : "Agent: not running";
            }
            return String.join(
                    "\n",
                    "Agent: running (PID " + status.pid() + ")",
                    "  version  " + agent.version() + " (build " + agent.build() + ")",
                    "  uptime   " + Durations.formatRounded(Duration.ofSeconds(agent.uptimeSeconds())),
                    "  socket   " + agent.socket(),
                    "  state    " + agent.state(),
                    "  cgroups  " + requireNonNullElse(agent.cgroups(), "none in use"));
        }
    }

    @Command(name = "run", description = "Run the agent in the foreground, with its log on stderr.")
    static final class Foreground extends ExecutableCommand {
        @Option(names = "--detached", hidden = true)
        boolean detached;

        @Option(names = "--held", hidden = true)
        boolean held;

        @Option(names = "--unit", hidden = true)
        boolean unit;

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            if (unit) {
                new AgentControl(context).runAsUnit();
            } else {
                new AgentControl(context).run(detached, held);
            }
            return 0;
        }
    }
}
