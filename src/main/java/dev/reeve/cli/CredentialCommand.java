package dev.reeve.cli;

import dev.reeve.api.FleetRecords;
import dev.reeve.api.FleetRecords.CredentialInfo;
import dev.reeve.api.request.CredentialRequest;
import dev.reeve.base.value.Durations;
import dev.reeve.base.value.Values;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "credential",
        description = "Create, list or revoke the credentials that give users access to a fleet.",
        subcommands = {CredentialCommand.Create.class, CredentialCommand.Listing.class, CredentialCommand.Revoke.class},
        footer = """

            Examples:
              reeve credential create ci --ttl 90d
              reeve credential create monitor --read-only""")
final class CredentialCommand extends ParentCommand {
    @Command(name = "create", description = "Print a new credential. It is never shown again.")
    static final class Create extends FleetCommand {
        @Parameters(index = "0", paramLabel = "NAME", description = "The name to show in the audit log.")
        String name = "";

        @Option(names = "--read-only", description = "Allow only status, logs, events and lists.")
        boolean readOnly;

        @Option(names = "--ttl", paramLabel = "DURATION", description = "How long it is valid. Default: until revoked.")
        @Nullable
        String lifetime;

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            CredentialRequest.CreateCredential create = new CredentialRequest.CreateCredential(
                    name,
                    readOnly,
                    lifetime == null ? null : Values.parseNamed("--ttl", lifetime, Durations::parsePositive));
            FleetRecords.IssuedToken issued = callFleet(context, create);
            return report(context, issued, issued.token());
        }
    }

    @Command(name = "ls", aliases = "list", description = "List the credentials.")
    static final class Listing extends FleetCommand {
        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            List<CredentialInfo> all = callFleet(context, new CredentialRequest.ListCredentials());
            TextTable<CredentialInfo> table = new TextTable<>(all)
                    .column("CREDENTIAL", CredentialInfo::name)
                    .column("ACCESS", each -> each.readOnly() ? "read" : "administer")
                    .column("CREATED", each -> formatTime(context, each.created()))
                    .column("EXPIRES", each -> each.expires() == null ? null : formatTime(context, each.expires()));
            return list(context, "credentials", table);
        }
    }

    @Command(name = "revoke", description = "Revoke a credential, and end the commands that use it.")
    static final class Revoke extends FleetCommand {
        @Parameters(index = "0", paramLabel = "NAME")
        String name = "";

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            callFleet(context, new CredentialRequest.RevokeCredential(name));
            return report(context, Map.of("revoked", name), name + ": revoked");
        }
    }
}
