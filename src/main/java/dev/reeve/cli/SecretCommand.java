package dev.reeve.cli;

import dev.reeve.api.ChangeResult;
import dev.reeve.api.SecretChange;
import dev.reeve.api.request.SecretRequest;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.Values;
import dev.reeve.core.lifecycle.Plan;
import dev.reeve.manifest.spec.SecretValue;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Unmatched;

@Command(
        name = "secret",
        description = "Set, list or remove the secrets that manifests declare as external.",
        customSynopsis = "reeve secret COMMAND",
        sortOptions = false,
        subcommands = {SecretCommand.Put.class, SecretCommand.Listing.class, SecretCommand.Remove.class},
        footer = """

                Examples:
                  reeve secret set db_password               Asks for it
                  reeve secret set tls_key <server.key""")
final class SecretCommand {
    @Mixin
    CommonOptions common = new CommonOptions();

    @Command(
            name = "set",
            description = {
                "Store standard input, byte for byte, as a secret's next version.",
                "Restarts the services that use it. On a terminal it asks for one line, and does not show it."
            })
    static final class Put extends ExecutableCommand {
        @Mixin
        FleetOptions fleet = new FleetOptions();

        @Parameters(index = "0", paramLabel = "NAME")
        String name = "";

        /** Taken, so that no error repeats a value that was given here by mistake. */
        @Unmatched
        List<String> surplus = new ArrayList<>();

        @Option(names = "--no-wait", order = 1, description = "Return once the change is stored.")
        boolean noWait;

        @Option(names = "--json", order = 2, description = "Print the result as JSON.")
        boolean json;

        @Override
        Needs needs() {
            return Needs.CURRENT_AGENT;
        }

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            if (!surplus.isEmpty()) {
                throw new InvalidValueException(
                        "This takes a name, --no-wait and --json. The value comes on standard input, "
                                + "because other users can see arguments.");
            }
            SecretValue value = SecretPrompt.read(context, SecretValue.checkName(name));
            SecretChange change =
                    context.agent().handle(SecretRequest.SetSecret.of(name, value, !noWait), new ProgressView(context));
            change.outcomes().forEach(outcome -> ChangeCommand.printProblems(context.console(), outcome));
            if (json) {
                context.console().json(change);
            } else {
                context.console().result(summary(change));
            }
            return ChangeCommand.exitCode(context.console(), change.outcomes());
        }

        private String summary(SecretChange change) {
            List<String> restarted = change.outcomes().stream()
                    .filter(ChangeResult::ok)
                    .flatMap(outcome -> outcome.plan().stream()
                            .filter(step -> step.action() == Plan.Action.RESTART)
                            .map(step -> outcome.project() + "/" + step.service()))
                    .toList();
            return name + ": " + (change.changed() ? "" : "unchanged at ") + "version " + change.version()
                    + (restarted.isEmpty()
                            ? ""
                            : (noWait ? "; restarting " : "; restarted ") + Values.listAbbreviated(restarted));
        }
    }

    @Command(
            name = "ls",
            aliases = "list",
            description = "List the secrets, and who uses them. No command shows a value.")
    static final class Listing extends ReportingCommand {
        @Mixin
        FleetOptions fleet = new FleetOptions();

        @Override
        Needs needs() {
            return Needs.RUNNING_AGENT;
        }

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            return list(
                    context,
                    "secrets",
                    context.agent().handle(new SecretRequest.ListSecrets()),
                    List.of("SECRET", "VERSION", "UPDATED", "USED BY"),
                    secret -> List.of(
                            secret.name(), secret.version(), minute(context, secret.updated()), some(secret.usedBy())));
        }
    }

    @Command(
            name = "rm",
            aliases = "remove",
            description = "Remove a secret that no service uses, in all its versions.")
    static final class Remove extends ReportingCommand {
        @Mixin
        FleetOptions fleet = new FleetOptions();

        @Parameters(index = "0", paramLabel = "NAME")
        String name = "";

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            context.agent().handle(new SecretRequest.RemoveSecret(name));
            return report(context, Map.of("removed", name), name + ": removed");
        }
    }
}
