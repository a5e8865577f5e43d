package dev.reeve.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.api.Event;
import dev.reeve.api.EventQuery;
import dev.reeve.api.LogRecord;
import dev.reeve.api.TerminalText;
import dev.reeve.api.logs.StreamSink;
import dev.reeve.api.request.LogRequest;
import dev.reeve.base.json.Json;
import dev.reeve.base.value.Values;
import dev.reeve.core.lifecycle.InstanceId;
import java.io.IOException;
import java.io.OutputStream;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "events",
        description = {
            "Show boots and changes of state and health.",
            "Each event starts with its cursor. Outside a project's directory, shows all projects."
        },
        footer = """

                Examples:
                  reeve events -f
                  reeve events --after 1234 --follow --json    Resume after a known event""")
@Requires(Requirement.RUNNING_AGENT)
final class EventsCommand extends ExecutableCommand {
    private static final DateTimeFormatter TIME = DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss.SSS", Locale.ROOT);

    @Mixin
    FleetOptions fleet = new FleetOptions();

    @Mixin
    ProjectOptions.WithLongFile project = new ProjectOptions.WithLongFile();

    @Parameters(paramLabel = "SERVICE", description = "Show only the events of these services.")
    List<String> services = new ArrayList<>();

    @Option(
            names = {"-f", "--follow"},
            description = "Keep showing new events.")
    boolean follow;

    @Option(
            names = {"--after", "--cursor"},
            paramLabel = "CURSOR",
            description = "Show every event after this one.")
    @Nullable
    String after;

    @Option(
            names = {"-n", "--tail"},
            paramLabel = "N|all",
            description = "Show the last N events. Default: all, or 1000 on a terminal.")
    @Nullable
    String tail;

    @Option(
            names = {"-a", "--all"},
            description = "Show every project.")
    boolean all;

    @Option(names = "--json", description = "Print a JSON object for each event.")
    boolean json;

    @Override
    int run(CommandEnvironment context) throws IOException, InterruptedException {
        ProjectFinder finder = new ProjectFinder(context, project);
        String name = all ? null : finder.find().orElse(null);
        Long cursor = after == null
                ? null
                : Values.parseNamed("--after", after, text -> Values.longInteger(text, 0, Long.MAX_VALUE));
        if (name != null && !follow) { // with --follow, it may be waiting for the project's first `up`
            finder.rejectUnknown();
        }
        OutputStream out = context.console().stream();
        DateTimeFormatter time = TIME.withZone(context.zone());
        TailOption last = TailOption.of(context, tail, cursor != null);
        StreamSink<Event> printer =
                StreamSink.of(event -> out.write((format(event, time) + "\n").getBytes(UTF_8)), out);
        context.agent().stream(
                new LogRequest.Events(new EventQuery(name, services, cursor, last.count(), follow)),
                last.notingTruncation(context.console(), printer, "events", _ -> Optional.of(Event.class)));
        return 0;
    }

    private String format(Event event, DateTimeFormatter time) {
        if (json) {
            return TerminalText.json(Json.write(event));
        }
        String node = event.node() == null ? "" : "[" + event.node() + "]  ";
        return TerminalText.line(
                event.cursor() + "  " + time.format(event.time()) + "  " + node + subject(event) + event.message());
    }

    private static String subject(Event event) {
        if (event.project() == null) {
            return "";
        }
        if (event.service() == null || event.replica() == null) {
            return event.project() + (event.service() == null ? "" : "/" + event.service()) + "  ";
        }
        String instance = LogRecord.label(new InstanceId(event.project(), event.service(), event.replica()));
        return event.project() + "/" + instance + (event.type() == Event.Type.HEALTH_CHANGED ? "  health " : "  ");
    }
}
