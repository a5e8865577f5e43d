package dev.reeve.cli;

import dev.reeve.api.AgentOversight;
import dev.reeve.api.Oversight;
import dev.reeve.api.SocketOversight;
import dev.reeve.api.wire.Request;
import dev.reeve.host.daemon.DaemonStatus;
import java.io.IOException;
import picocli.CommandLine.Mixin;

/** A command that stays and watches. It has a process of its own, and so outlasts a restart of the agent. */
abstract class MonitoringCommand extends StandaloneCommand {
    @Mixin
    FleetOptions fleet = new FleetOptions();

    /** It has answered once, so that an absent agent or a wrong credential is an error now. */
    Oversight oversight(CommandEnvironment context) throws IOException, InterruptedException {
        if (fleet.namesFleet(context)) {
            return new AgentOversight(
                    fleet.agent(context), fleet.client(context).call(new Request.Rights(), Oversight.Scope.class));
        }
        if (new AgentControl(context).find() instanceof DaemonStatus.Unhealthy(int pid, String reason)) {
            context.console().warn("The agent (PID " + pid + ") does not answer: " + reason + ".");
        }
        return new SocketOversight(context.home().agentSocket());
    }
}
