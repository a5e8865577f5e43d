package dev.reeve.cli;

import dev.reeve.api.AgentApi;
import dev.reeve.api.Outcome;
import dev.reeve.image.ImageWork;
import dev.reeve.manifest.Project;
import dev.reeve.manifest.spec.InvalidValueException;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.runtime.Invocation;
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
            "It is as the manifest has it now, with an empty data folder or anonymous volumes. What it depends on is brought up first."
        },
        footer = """

                Examples:
                  reeve run web ./manage.py createsuperuser
                  reeve run --no-deps -t web sh""")
final class RunCommand extends SessionVerb {
    @Mixin
    RuntimeOption runtime = new RuntimeOption();

    @Option(names = "--no-deps", order = 4, description = "Leave what it depends on as it is.")
    boolean noDependencies;

    @Option(
            names = "--share-data",
            order = 5,
            description = "Give it the first replica's data folder or anonymous volumes, even while that runs.")
    boolean sharesData;

    @Option(names = "--rm", hidden = true)
    boolean remove;

    @Override
    int run(Context context) throws IOException, InterruptedException {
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
            Outcome outcome = context.agent()
                    .up(
                            loaded.with(needed),
                            new AgentApi.Reach(
                                    false,
                                    false,
                                    false,
                                    ImageWork.Wishes.none(context.caller().environment())),
                            AgentApi.Mode.WAIT,
                            new ProgressView(context));
            ChangeVerb.explain(context.console(), outcome);
            if (!outcome.ok()) {
                return Cli.FAILED;
            }
        }
        return attach(
                context,
                context.agent()
                        .sessions()
                        .grantRun(
                                loaded,
                                service,
                                sharesData,
                                invocation,
                                context.caller().environment(),
                                new ProgressView(context)),
                invocation);
    }
}
