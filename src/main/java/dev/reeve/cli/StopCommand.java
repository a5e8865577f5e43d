package dev.reeve.cli;

import dev.reeve.api.ChangeResult;
import dev.reeve.api.request.ProjectRequest;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "stop",
        description = {
            "Stop services, dependents first.",
            "They stay stopped, across reboots too, until `start` or `up`."
        },
        footer = """

                Examples:
                  reeve stop web
                  reeve stop --force db      Even though web still needs it""")
final class StopCommand extends ChangeCommand {
    @Parameters(paramLabel = "SERVICE", description = "Without any, all of the project's.")
    List<String> services = new ArrayList<>();

    @Option(names = "--force", order = 1, description = "Stop them even while their dependents run.")
    boolean force;

    @Override
    int run(CommandEnvironment context) throws IOException, InterruptedException {
        ChangeResult outcome = context.agent()
                .handle(new ProjectRequest.Stop(projectName(context), services, force), new ProgressView(context));
        return printResult(context, outcome, outcome.stateCounts());
    }
}
