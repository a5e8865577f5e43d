package dev.reeve.cli;

import dev.reeve.api.ChangeResult;
import dev.reeve.api.request.ProjectRequest;
import dev.reeve.base.value.Spelling;
import dev.reeve.core.ownership.Requester;
import dev.reeve.manifest.ManifestOptions;
import java.io.IOException;
import java.util.StringJoiner;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "down",
        description = "Stop the project, dependents first, and remove it. Its logs and data are kept.",
        footer = """

                Examples:
                  reeve down                 The project of the nearest manifest
                  reeve down -p shop -v      A named project and its data (refused in another project's directory)""")
final class DownCommand extends ChangeCommand {
    @Option(
            names = {"-v", "--volumes"},
            description = "Also delete the project's logs, data, volumes and snapshots, and print what was deleted.")
    boolean volumes;

    @Override
    int run(CommandEnvironment context) throws IOException, InterruptedException {
        String name = projectName(context);
        ChangeResult outcome =
                context.sendWithProgress(new ProjectRequest.Down(name, volumes, volumes ? requester(context) : null));
        if (outcome.plan().isEmpty() && outcome.deleted().isEmpty()) {
            String hint = Spelling.hint(name, ProjectFinder.runningNames(context));
            if (!hint.isEmpty()) {
                context.console().warn("Project " + name + " is not up." + hint);
            }
        }
        StringJoiner summary = new StringJoiner("\n");
        outcome.deleted().forEach(item -> summary.add(item.describe() + ": deleted"));
        outcome.kept().forEach(item -> summary.add(item.describe() + ": kept, " + item.reason()));
        String state = outcome.plan().isEmpty() ? "was not up" : "down";
        summary.add(name + ": " + state
                + (volumes && outcome.plan().isEmpty() && !outcome.deleted().isEmpty() ? "; its data is deleted" : ""));
        return printResult(context, outcome, summary.toString());
    }

    private Requester requester(CommandEnvironment context) throws InterruptedException {
        ManifestOptions request = project.request(context.caller());
        return new Requester(context.manifests().outline(request).orElse(null), request.project() != null);
    }
}
