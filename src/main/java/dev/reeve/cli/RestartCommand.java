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
        name = "restart",
        description = {"Stop services and start them again.", "They keep the settings of the last `reeve up`."},
        footer = """

                Examples:
                  reeve restart web          web, and dependents that have `restart: true`
                  reeve restart              Everything, in dependency order""")
final class RestartCommand extends ChangeCommand {
    @Parameters(paramLabel = "SERVICE", description = "Without any, all of the project's.")
    List<String> services = new ArrayList<>();

    @Option(names = "--no-wait", order = 1, description = "Return once the change is stored.")
    boolean noWait;

    @Override
    int run(CommandEnvironment context) throws IOException, InterruptedException {
        ChangeResult outcome = context.agent()
                .handle(
                        new ProjectRequest.Restart(projectName(context), services, mode(noWait)),
                        new ProgressView(context));
        return printResult(context, outcome, outcome.stateCounts());
    }
}
