package dev.reeve.cli;

import static java.util.stream.Collectors.joining;

import dev.reeve.api.ProjectInfo;
import dev.reeve.api.request.StatusRequest;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "ls",
        description = "List the projects that this agent, or a fleet, runs.",
        footer = "%nExample:%n  reeve ls --json")
final class ListCommand extends ExecutableCommand {
    @Mixin
    FleetOptions fleet = new FleetOptions();

    @Option(names = "--json", description = "Print JSON.")
    boolean json;

    @Override
    Needs needs() {
        return Needs.RUNNING_AGENT;
    }

    @Override
    int run(CommandEnvironment context) throws IOException, InterruptedException {
        List<ProjectInfo> projects = context.agent().handle(new StatusRequest.ListProjects());
        if (json) {
            context.console().json(Map.of("projects", projects));
            return 0;
        }
        TextTable table = new TextTable(List.of("PROJECT", "INSTANCES", "MANIFEST"));
        for (ProjectInfo project : projects) {
            String counts = project.instances().entrySet().stream()
                    .map(count -> count.getValue() + " " + count.getKey())
                    .collect(joining(", "));
            table.add(List.of(project.name(), counts, project.manifest()));
        }
        table.print(context.console());
        return 0;
    }
}
