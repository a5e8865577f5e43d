package dev.reeve.cli;

import dev.reeve.api.FleetRecords;
import dev.reeve.api.request.CredentialRequest;
import dev.reeve.base.value.Durations;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "credential",
        description = "Make, list or revoke the credentials by which people use a fleet.",
        customSynopsis = "reeve credential COMMAND",
        sortOptions = false,
        subcommands = {CredentialCommand.Create.class, CredentialCommand.Listing.class, CredentialCommand.Revoke.class},
        footer = """

            Examples:
              reeve credential create ci --ttl 90d
              reeve credential create monitor --read-only""")
final class CredentialCommand {
    @Mixin
    CommonOptions common = new CommonOptions();

    @Command(name = "create", description = "Print a new credential. It is never shown again.")
    static final class Create extends FleetCommand {
        @Parameters(index = "0", paramLabel = "NAME", description = "As the audit log is to have it.")
        String name = "";

        @Option(names = "--read-only", order = 1, description = "For status, logs, events and lists alone.")
        boolean readOnly;

        @Option(
                names = "--ttl",
                order = 2,
                paramLabel = "DURATION",
                description = "How long it holds; until revoked if unsaid.")
        @Nullable
        String lifetime;

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            CredentialRequest.CreateCredential create = new CredentialRequest.CreateCredential(
                    name, readOnly, lifetime == null ? null : Durations.parsePositive(lifetime));
            FleetRecords.IssuedToken minted = send(context, create);
            return report(context, minted, minted.token());
        }
    }

    @Command(name = "ls", aliases = "list", description = "List the credentials.")
    static final class Listing extends FleetCommand {
        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            return list(
                    context,
                    "credentials",
                    send(context, new CredentialRequest.ListCredentials()),
                    List.of("CREDENTIAL", "MAY", "CREATED", "EXPIRES"),
                    each -> List.of(
                            each.name(),
                            each.readOnly() ? "read" : "administer",
                            minute(context, each.created()),
                            each.expires() == null ? "-" : minute(context, each.expires())));
        }
    }

    @Command(name = "revoke", description = "Refuse a credential from now on, and end the commands that use it.")
    static final class Revoke extends FleetCommand {
        @Parameters(index = "0", paramLabel = "NAME")
        String name = "";

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            send(context, new CredentialRequest.RevokeCredential(name));
            return report(context, Map.of("revoked", name), name + ": revoked");
        }
    }
}
