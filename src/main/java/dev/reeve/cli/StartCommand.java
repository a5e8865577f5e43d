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
        name = "start",
        description = {
            "Start services and what they depend on.",
            "Tries a failed service again at once, and runs a completed job again if it is named."
        },
        footer = """

                Examples:
                  reeve start web            web, after its dependencies
                  reeve start                Everything that is stopped or has failed""")
final class StartCommand extends ChangeCommand {
    @Parameters(paramLabel = "SERVICE", description = "Without any, all of the project's.")
    List<String> services = new ArrayList<>();

    @Option(names = "--no-wait", order = 1, description = "Return once the change is stored.")
    boolean noWait;

    @Override
    int run(CommandEnvironment context) throws IOException, InterruptedException {
        ChangeResult outcome = context.agent()
                .handle(
                        new ProjectRequest.Start(projectName(context), services, mode(noWait)),
                        new ProgressView(context));
        return printResult(context, outcome, outcome.stateCounts());
    }
}
