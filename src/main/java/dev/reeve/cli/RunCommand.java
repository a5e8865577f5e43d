package dev.reeve.cli;

import dev.reeve.api.ChangeMode;
import dev.reeve.api.ChangeResult;
import dev.reeve.api.ImageOptions;
import dev.reeve.api.Invocation;
import dev.reeve.api.SessionGrant;
import dev.reeve.api.request.ProjectRequest;
import dev.reeve.api.request.SessionRequest;
import dev.reeve.api.request.UpOptions;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.Project;
import dev.reeve.manifest.spec.ServiceSpec;
import java.io.IOException;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "run",
        customSynopsis = "reeve run [OPTIONS] SERVICE [--] [CMD...]",
        description = {
            "Run a one-off copy of a service in the foreground, and exit with its code.",
            "The copy uses the current manifest, with an empty data directory or anonymous volumes. Its dependencies are started first."
        },
        footer = """

                Examples:
                  reeve run web ./manage.py createsuperuser
                  reeve run --no-deps -t web sh""")
final class RunCommand extends SessionCommand {
    @Mixin
    RuntimeOption runtime = new RuntimeOption();

    @Option(names = "--no-deps", description = "Do not start its dependencies.")
    boolean noDependencies;

    @Option(
            names = "--share-data",
            description = "Use the first replica's data directory or anonymous volumes, even while it runs.")
    boolean sharesData;

    @Option(names = "--rm", hidden = true)
    boolean remove;

    @Override
    int run(CommandEnvironment context) throws IOException, InterruptedException {
        Values.rejectIf(
                context.isFleet(), "A fleet does not run one-off copies. Use `reeve exec`, or --context local.");
        Invocation invocation = invocation(context.caller());
        Project loaded =
                context.manifests().project(project.request(context.caller()), List.of(service), runtime.runtime);
        context.console().problems(loaded.warnings());
        List<ServiceSpec> needed = loaded.services().stream()
                .filter(spec -> !spec.name().equals(service))
                .toList();
        if (!noDependencies && !needed.isEmpty()) {
            UpOptions options = new UpOptions(false, false, false, ImageOptions.defaults(context.variables()));
            ChangeResult outcome =
                    context.sendWithProgress(new ProjectRequest.Up(loaded.with(needed), options, ChangeMode.WAIT));
            ChangeCommand.printProblems(context.console(), outcome);
            if (!outcome.ok()) {
                return ErrorCode.SERVICE_FAILED.exitCode();
            }
        }
        SessionGrant grant = context.sendWithProgress(
                new SessionRequest.GrantRun(loaded, service, sharesData, invocation, context.variables()));
        return attach(context, grant, invocation);
    }
}
