package dev.reeve.cli;

import dev.reeve.api.ChangeResult;
import dev.reeve.api.SecretChange;
import dev.reeve.api.SecretInfo;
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
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Unmatched;

@Command(
        name = "secret",
        description = "Set, list or remove the secrets that manifests declare as external.",
        subcommands = {SecretCommand.Put.class, SecretCommand.Listing.class, SecretCommand.Remove.class},
        footer = """

                Examples:
                  reeve secret set db_password               Asks for it
                  reeve secret set tls_key <server.key""")
final class SecretCommand extends ParentCommand {
    @Command(
            name = "set",
            description = {
                "Store standard input, byte for byte, as a secret's next version.",
                "Restarts the services that use it. On a terminal, prompts for one line without echo."
            })
    static final class Put extends AgentOrFleetCommand {
        @Parameters(index = "0", paramLabel = "NAME")
        String name = "";

        /** Accepts extra arguments, so that no usage error prints a secret that was passed by mistake. */
        @Unmatched
        List<String> surplus = new ArrayList<>();

        @Option(names = "--no-wait", description = "Do not wait for the change to finish.")
        boolean noWait;

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            if (!surplus.isEmpty()) {
                throw new InvalidValueException(
                        "Unexpected argument. Pass the value on standard input, because other users can see arguments.");
            }
            SecretValue value = SecretPrompt.read(context, SecretValue.checkName(name));
            SecretChange change = context.sendWithProgress(SecretRequest.SetSecret.of(name, value, !noWait));
            change.outcomes().forEach(outcome -> ChangeCommand.printProblems(context.console(), outcome));
            report(context, change, summary(change));
            return ChangeCommand.exitCode(context.console(), change.outcomes());
        }

        private String summary(SecretChange change) {
            List<String> restarted = change.outcomes().stream()
                    .filter(ChangeResult::ok)
                    .flatMap(outcome -> outcome.plan().stream()
                            .filter(step -> step.action() == Plan.Action.RESTART)
                            .map(step -> outcome.project() + "/" + step.service()))
                    .toList();
            String version = name + ": " + (change.changed() ? "" : "unchanged at ") + "version " + change.version();
            String verb = noWait ? "; restarting " : "; restarted ";
            return restarted.isEmpty() ? version : version + verb + Values.listAbbreviated(restarted);
        }
    }

    @Command(
            name = "ls",
            aliases = "list",
            description = "List the secrets, and who uses them. No command shows a value.")
    @Requires(Requirement.RUNNING_AGENT)
    static final class Listing extends AgentOrFleetCommand {
        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            TextTable<SecretInfo> table = new TextTable<>(context.send(new SecretRequest.ListSecrets()))
                    .column("SECRET", SecretInfo::name)
                    .column("VERSION", SecretInfo::version)
                    .column("UPDATED", secret -> formatTime(context, secret.updated()))
                    .column("USED BY", secret -> formatNames(secret.usedBy()));
            return list(context, "secrets", table);
        }
    }

    @Command(name = "rm", aliases = "remove", description = "Remove all versions of a secret that no service uses.")
    static final class Remove extends AgentOrFleetCommand {
        @Parameters(index = "0", paramLabel = "NAME")
        String name = "";

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            context.send(new SecretRequest.RemoveSecret(name));
            return report(context, Map.of("removed", name), name + ": removed");
        }
    }
}
