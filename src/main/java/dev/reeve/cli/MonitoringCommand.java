package dev.reeve.cli;

import dev.reeve.api.request.RequestHandler;
import dev.reeve.api.request.StatusRequest;
import dev.reeve.api.rest.RestClient;
import dev.reeve.host.daemon.DaemonStatus;
import java.io.IOException;
import picocli.CommandLine.Mixin;

/** A long-running view. It runs in its own process, so it survives a restart of the agent. */
abstract class MonitoringCommand extends ExecutableCommand {
    @Mixin
    FleetOptions fleet = new FleetOptions();

    /** Makes first contact, so that a missing agent or a wrong credential is reported at once. */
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
