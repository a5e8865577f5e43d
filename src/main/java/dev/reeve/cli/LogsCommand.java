package dev.reeve.cli;

import dev.reeve.api.ServiceStatus;
import dev.reeve.api.logs.LogEntry;
import dev.reeve.api.logs.LogQuery;
import dev.reeve.api.request.LogRequest;
import dev.reeve.api.request.StatusRequest;
import dev.reeve.base.value.Values;
import dev.reeve.cli.LogPrinter.Format;
import dev.reeve.core.lifecycle.InstanceId;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "logs", description = "Show the output of services, merged by time.", footer = """

                Examples:
                  reeve logs -f                         Follow everything
                  reeve logs --level warn --since 1h    The last hour's warnings and errors
                  reeve logs --raw --tail all db        Exactly what db wrote""")
@Requires(Requirement.RUNNING_AGENT)
final class LogsCommand extends ExecutableCommand {
    @Mixin
    FleetOptions fleet = new FleetOptions();

    @Mixin
    ProjectOptions.WithLongFile project = new ProjectOptions.WithLongFile();

    @Parameters(paramLabel = "SERVICE", description = "Show only these services.")
    List<String> services = new ArrayList<>();

    @Option(
            names = {"-f", "--follow"},
            description = "Keep showing new lines.")
    boolean follow;

    @Option(
            names = {"-n", "--tail"},
            paramLabel = "N|all",
            description =
                    "Show the last N lines of each instance. Default: all, or 1000 on a terminal without --since and --level.")
    @Nullable
    String tail;

    @Option(
            names = "--since",
            paramLabel = "WHEN",
            description = "Start at a time (2030-01-31T12:00), or this long ago (10m).")
    @Nullable
    String since;

    @Option(
            names = "--level",
            paramLabel = "LEVEL",
            description =
                    "The lowest level to show: debug, info, warn or error. Or unknown, for lines without a level.")
    @Nullable
    String level;

    @Option(
            names = {"-t", "--timestamps"},
            description = "Show when each line was written.")
    boolean timestamps;

    @Option(names = "--raw", description = "Print the exact bytes, with terminal escapes and without names.")
    boolean raw;

    @Option(names = "--json", description = "Print a JSON object for each line.")
    boolean json;

    @Override
    int run(CommandEnvironment context) throws IOException, InterruptedException {
        Values.rejectIf(raw && (json || timestamps), "--raw cannot be combined with --json or --timestamps.");
        TailOption last = TailOption.of(context, tail, since != null || level != null);
        LogQuery query = new LogQuery(
                last.count(),
                since == null
                        ? Instant.EPOCH
                        : Values.parseNamed(
                                "--since", since, text -> LogQuery.parseSince(text, Instant.now(), context.zone())),
                level == null ? null : Values.parseNamed("--level", level, LogQuery::parseLevel),
                follow);
        String name = new ProjectFinder(context, project).require();
        List<InstanceId> expected = context.send(new StatusRequest.Status(name)).services().stream()
                .map(ServiceStatus::id)
                .filter(id -> services.isEmpty() || services.contains(id.name()))
                .toList();
        Format format = json ? Format.JSON : raw ? Format.RAW : Format.NAMED;
        LogPrinter printer = new LogPrinter(context, format, timestamps, expected);
        context.agent().stream(
                new LogRequest.Logs(name, services, query),
                last.notingTruncation(context.console(), printer, "lines of each instance", LogsCommand::beginsLineOf));
        return 0;
    }

    private static Optional<InstanceId> beginsLineOf(LogEntry entry) {
        return entry instanceof LogEntry.Line line && !line.continued() ? Optional.of(line.source()) : Optional.empty();
    }
}
