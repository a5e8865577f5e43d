package dev.reeve.cli;

import static java.util.stream.Collectors.joining;

import dev.reeve.api.ProjectInfo;
import dev.reeve.api.request.StatusRequest;
import java.io.IOException;
import java.util.List;
import picocli.CommandLine.Command;

@Command(
        name = "ls",
        description = "List the projects on this machine, or in a fleet.",
        footer = "%nExample:%n  reeve ls --json")
@Requires(Requirement.RUNNING_AGENT)
final class ListCommand extends AgentOrFleetCommand {
    @Override
    int run(CommandEnvironment context) throws IOException, InterruptedException {
        List<ProjectInfo> projects = context.send(new StatusRequest.ListProjects());
        return list(context, "projects", projects, List.of("PROJECT", "INSTANCES", "MANIFEST"), project -> {
            String counts = project.instances().entrySet().stream()
                    .map(count -> count.getValue() + " " + count.getKey())
                    .collect(joining(", "));
            return List.of(project.name(), counts, project.manifest());
        });
    }
}
