package dev.reeve.cli;

import dev.reeve.api.request.ProjectRequest;
import java.io.IOException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "stop",
        description = {
            "Stop services, dependents first.",
            "They stay stopped, even after a reboot, until `start` or `up`."
        },
        footer = """

                Examples:
                  reeve stop web
                  reeve stop --force db      Even though web still needs it""")
final class StopCommand extends ServiceChangeCommand {
    @Option(names = "--force", description = "Stop them even while their dependents run.")
    boolean force;

    @Override
    int run(CommandEnvironment context) throws IOException, InterruptedException {
        return apply(context, new ProjectRequest.Stop(projectName(context), services, force));
    }
}
