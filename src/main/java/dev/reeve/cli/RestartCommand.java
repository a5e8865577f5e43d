package dev.reeve.cli;

import dev.reeve.api.ChangeMode;
import dev.reeve.api.request.ProjectRequest;
import java.io.IOException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "restart",
        description = {"Stop services and start them again.", "They keep the settings of the last `reeve up`."},
        footer = """

                Examples:
                  reeve restart web          web, and dependents that have `restart: true`
                  reeve restart              Everything, in dependency order""")
final class RestartCommand extends ServiceChangeCommand {
    @Option(names = "--no-wait", description = "Do not wait for the change to finish.")
    boolean noWait;

    @Override
    int run(CommandEnvironment context) throws IOException, InterruptedException {
        return apply(context, new ProjectRequest.Restart(projectName(context), services, ChangeMode.waiting(!noWait)));
    }
}
