package dev.reeve.cli;

import dev.reeve.api.AgentApi;
import dev.reeve.api.LogRecord;
import dev.reeve.api.Outcome;
import dev.reeve.api.ServiceStatus;
import dev.reeve.api.Style;
import dev.reeve.lifecycle.InstanceId;
import dev.reeve.lifecycle.State;
import dev.reeve.manifest.spec.Values;
import java.util.List;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** A command that changes a project and waits for the result. */
abstract class ChangeVerb extends Verb {
    @Mixin
    FleetOptions fleet = new FleetOptions();

    @Mixin
    ProjectOptions.WithShortFile project = new ProjectOptions.WithShortFile();

    @Option(names = "--json", order = 80, description = "Print the result as JSON.")
    boolean json;

    @Override
    final Needs needs() {
        return Needs.AGENT_TO_CHANGE;
    }

    String projectName(Context context) throws InterruptedException {
        return new ProjectFinder(context, project).require();
    }

    static AgentApi.Mode mode(boolean noWait) {
        return noWait ? AgentApi.Mode.NO_WAIT : AgentApi.Mode.WAIT;
    }

    /** Prints the failures, or else the summary. Returns the exit code. */
    int conclude(Context context, Outcome outcome, String summary) {
        Console console = context.console();
        explain(console, outcome);
        if (json) {
            console.json(outcome);
        } else if (outcome.ok()) {
            console.result(summary);
        }
        return outcome.ok() ? 0 : Cli.FAILED;
    }

    /** Prints the failures and warnings, and what to do next. */
    static void explain(Console console, Outcome outcome) {
        for (Outcome.Failure failure : outcome.failures()) {
            console.error(LogRecord.label(new InstanceId(outcome.project(), failure.name(), failure.replica())) + " "
                    + failure.reason());
            failure.logs()
                    .forEach(line -> console.note("  " + console.errStyle().paint(Style.DIM, "|") + " " + line));
        }
        outcome.services().stream()
                .flatMap(service -> service.cautions().stream()
                        .filter(caution -> outcome.ok() || !caution.startsWith(ServiceStatus.UPDATED))
                        .map(caution -> service.name() + ": " + caution))
                .distinct()
                .forEach(console::warn);
        noteOrphans(console, outcome);
        if (!outcome.ok()) {
            advise(console, outcome);
        }
    }

    static void noteOrphans(Console console, Outcome outcome) {
        outcome.orphans()
                .forEach(orphan -> console.note(orphan.service() + ": left as it is, since " + orphan.reason()));
        if (!outcome.orphans().isEmpty()) {
            console.note("`reeve up --remove-orphans` removes what the files do not define.");
        }
    }

    private static void advise(Console console, Outcome outcome) {
        List<String> waiting = namesIn(outcome, State.WAITING);
        if (!waiting.isEmpty()) {
            console.note("Still waiting: " + Values.some(waiting) + ".");
        }
        List<String> retried = namesIn(outcome, State.BACKING_OFF);
        String trying = retried.isEmpty() ? "" : "The agent goes on trying " + Values.some(retried) + ". ";
        console.note(trying + "See `reeve status` and `reeve logs "
                + outcome.failures().getFirst().name() + "`.");
    }

    private static List<String> namesIn(Outcome outcome, State state) {
        return outcome.services().stream()
                .filter(service -> service.state() == state)
                .map(ServiceStatus::name)
                .distinct()
                .toList();
    }

    /** Such as "shop: 2 running, 1 completed". */
    static String tally(Outcome outcome) {
        return outcome.project() + ": " + ServiceStatus.tally(outcome.services().stream(), "nothing to run");
    }
}
