package dev.reeve.cli;

import static java.util.stream.Collectors.joining;

import dev.reeve.api.ProjectInfo;
import dev.reeve.api.request.StatusRequest;
import java.io.IOException;
import picocli.CommandLine.Command;

@Command(
        name = "ls",
        description = "List the projects on this machine, or in a fleet.",
        footer = "%nExample:%n  reeve ls --json")
@Requires(Requirement.RUNNING_AGENT)
final class ListCommand extends AgentOrFleetCommand {
    @Override
    int run(CommandEnvironment context) throws IOException, InterruptedException {
        TextTable<ProjectInfo> table = new TextTable<>(context.send(new StatusRequest.ListProjects()))
                .column("PROJECT", ProjectInfo::name)
                .column("INSTANCES", ListCommand::counts)
                .column("MANIFEST", ProjectInfo::manifest);
        return list(context, "projects", table);
    }

    private static String counts(ProjectInfo project) {
        return project.instances().entrySet().stream()
                .map(count -> count.getValue() + " " + count.getKey())
                .collect(joining(", "));
    }
}
