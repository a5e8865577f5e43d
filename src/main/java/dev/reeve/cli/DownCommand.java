package dev.reeve.cli;

import dev.reeve.api.Outcome;
import java.io.IOException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "down",
        description = "Stop the project, dependents first, and forget it. Its logs and data are kept.",
        footer = """

                Examples:
                  reeve down                 The project of the nearest manifest
                  reeve down -p shop -v      A project by name, with its data""")
final class DownCommand extends ChangeVerb {
    @Option(
            names = {"-v", "--volumes"},
            order = 1,
            description =
                    "Also delete the data that Reeve keeps for it: logs, data folders and its own volumes with their snapshots.")
    boolean volumes;

    @Override
    int run(Context context) throws IOException, InterruptedException {
        Outcome outcome = context.agent().down(projectName(context), volumes, new ProgressView(context));
        return conclude(context, outcome, outcome.project() + (outcome.plan().isEmpty() ? ": was not up" : ": down"));
    }
}
