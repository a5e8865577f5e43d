package dev.reeve.cli;

import dev.reeve.api.ChangeMode;
import dev.reeve.api.ChangeResult;
import dev.reeve.api.ImageOptions;
import dev.reeve.api.Invocation;
import dev.reeve.api.request.ProjectRequest;
import dev.reeve.api.request.SessionRequest;
import dev.reeve.api.request.UpOptions;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.InvalidValueException;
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
            "It is as the manifest has it now, with an empty data directory or anonymous volumes. What it depends on is brought up first."
        },
        footer = """

                Examples:
                  reeve run web ./manage.py createsuperuser
                  reeve run --no-deps -t web sh""")
final class RunCommand extends SessionCommand {
    @Mixin
    RuntimeOption runtime = new RuntimeOption();

    @Option(names = "--no-deps", order = 4, description = "Leave what it depends on as it is.")
    boolean noDependencies;

    @Option(
            names = "--share-data",
            order = 5,
            description = "Give it the first replica's data directory or anonymous volumes, even while that runs.")
    boolean sharesData;

    @Option(names = "--rm", hidden = true)
    boolean remove;

    @Override
    int run(CommandEnvironment context) throws IOException, InterruptedException {
        if (context.isFleet()) {
            throw new InvalidValueException("A fleet runs no one-off copies. Use `reeve exec`, or --context local.");
        }
        Invocation invocation = invocation(context.caller());
        Project loaded =
                context.manifests().project(project.request(context.caller()), List.of(service), runtime.runtime);
        context.console().problems(loaded.warnings());
        List<ServiceSpec> needed = loaded.services().stream()
                .filter(spec -> !spec.name().equals(service))
                .toList();
        if (!noDependencies && !needed.isEmpty()) {
            ChangeResult outcome = context.agent()
                    .handle(
                            new ProjectRequest.Up(
                                    loaded.with(needed),
                                    new UpOptions(
                                            false,
                                            false,
                                            false,
                                            ImageOptions.defaults(
                                                    context.caller().environment())),
                                    ChangeMode.WAIT),
                            new ProgressView(context));
            ChangeCommand.printProblems(context.console(), outcome);
            if (!outcome.ok()) {
                return ErrorCode.SERVICE_FAILED.exitCode();
            }
        }
        return attach(
                context,
                context.agent()
                        .handle(
                                new SessionRequest.GrantRun(
                                        loaded,
                                        service,
                                        sharesData,
                                        invocation,
                                        context.caller().environment()),
                                new ProgressView(context)),
                invocation);
    }
}
