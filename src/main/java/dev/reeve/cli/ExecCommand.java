package dev.reeve.cli;

import dev.reeve.api.Invocation;
import dev.reeve.api.request.SessionRequest;
import dev.reeve.base.value.Values;
import dev.reeve.core.lifecycle.InstanceId;
import java.io.IOException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "exec",
        customSynopsis = "reeve exec [OPTIONS] SERVICE [--] CMD...",
        description = {
            "Run a command inside a running service, and exit with its code.",
            "The command gets the service's environment, user, limits and sandbox, and is recorded in the audit log."
        },
        footer = """

                Examples:
                  reeve exec -t web -- sh
                  reeve exec db -- psql shop <dump.sql""")
final class ExecCommand extends SessionCommand {
    @Option(
            names = {"--replica", "--index"},
            paramLabel = "N",
            description = "The replica to run it in. Default: 1.")
    String replica = "1";

    @Override
    int run(CommandEnvironment context) throws IOException, InterruptedException {
        Invocation invocation = invocation(context.caller());
        Values.rejectIf(invocation.command().isEmpty(), "Name a command, as in `reeve exec -t " + service + " -- sh`.");
        InstanceId id = new InstanceId(
                new ProjectFinder(context, project).require(),
                service,
                Values.parseNamed("--replica", replica, text -> Values.integer(text, 1, 10_000)));
        return attach(context, context.send(new SessionRequest.GrantExec(id, invocation)), invocation);
    }
}
