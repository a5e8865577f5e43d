package dev.reeve.cli;

import dev.reeve.api.request.RequestHandler;
import dev.reeve.api.request.StatusRequest;
import dev.reeve.api.rest.RestClient;
import dev.reeve.host.daemon.DaemonStatus;
import java.io.IOException;
import picocli.CommandLine.Mixin;

/** A command that stays and watches. It has a process of its own, and so outlasts a restart of the agent. */
abstract class MonitoringCommand extends StandaloneCommand {
    @Mixin
    FleetOptions fleet = new FleetOptions();

    /** It has answered once, so that an absent agent or a wrong credential is an error now. */
    RequestHandler handler(CommandEnvironment context) throws IOException, InterruptedException {
        if (fleet.namesFleet(context)) {
            RequestHandler handler = fleet.agent(context);
            handler.handle(new StatusRequest.Scope());
            return handler;
        }
        if (new AgentControl(context).find() instanceof DaemonStatus.Unhealthy(int pid, String reason)) {
            context.console().warn("The agent (PID " + pid + ") does not answer: " + reason + ".");
        }
        return new RestClient(context.home().agentSocket());
    }
}
