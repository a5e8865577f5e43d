package dev.reeve.cli;

import dev.reeve.api.ChangeMode;
import dev.reeve.api.request.ProjectRequest;
import java.io.IOException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "start",
        description = {
            "Start services and their dependencies.",
            "Retries a failed service at once. Reruns a completed job if you name it."
        },
        footer = """

                Examples:
                  reeve start web            web, after its dependencies
                  reeve start                Everything that is stopped or has failed""")
final class StartCommand extends ServiceChangeCommand {
    @Option(names = "--no-wait", description = "Do not wait for the change to finish.")
    boolean noWait;

    @Override
    int run(CommandEnvironment context) throws IOException, InterruptedException {
        return apply(context, new ProjectRequest.Start(projectName(context), services, ChangeMode.waiting(!noWait)));
    }
}
