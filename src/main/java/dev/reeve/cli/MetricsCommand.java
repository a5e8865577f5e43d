package dev.reeve.cli;

import dev.reeve.api.request.StatusRequest;
import java.io.IOException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
        name = "metrics",
        description = "Print the agent's metrics in Prometheus's text format.",
        footer = "%nExample:%n  reeve metrics | grep reeve_instances")
@Requires(Requirement.RUNNING_AGENT)
final class MetricsCommand extends ExecutableCommand {
    @Mixin
    FleetOptions fleet = new FleetOptions();

    @Override
    int run(CommandEnvironment context) throws IOException, InterruptedException {
        context.console().result(context.send(new StatusRequest.Metrics()).stripTrailing());
        return 0;
    }
}
