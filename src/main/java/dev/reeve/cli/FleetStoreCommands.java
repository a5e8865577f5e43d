package dev.reeve.cli;

import dev.reeve.api.FleetRecords;
import dev.reeve.api.request.CredentialRequest;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.value.Durations;
import dev.reeve.host.daemon.ReeveHome;
import dev.reeve.server.fleet.ledger.Ledger;
import dev.reeve.server.fleet.store.FleetBackup;
import dev.reeve.server.fleet.store.StoreAddress;
import dev.reeve.server.http.ServerControl;
import dev.reeve.server.provisioning.ServedRepositories;
import dev.reeve.server.trust.ServerKeyStore;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The commands of {@code reeve server} that are about its fleet as a whole. */
final class FleetStoreCommands {
    private FleetStoreCommands() {}

    @Command(
            name = "backup",
            description = "Write all of the fleet to a file, with the keys to its secrets. Servers may be running.")
    static final class Backup extends StandaloneCommand {
        @Parameters(index = "0", paramLabel = "FILE", description = "Standard output for -.")
        String file = "";

        @Option(names = "--force", order = 1, description = "Replace FILE even if it is not a backup of a fleet.")
        boolean force;

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            ServerKeyStore credentials = ServerKeyStore.of(context.home()).require();
            if (file.equals("-") && context.caller().terminal().out()) {
                throw new InvalidValueException("Name a file, or send standard output to one.");
            }
            FleetBackup backup = FleetBackup.of(StoreAddress.of(context.home()), credentials.export());
            if (file.equals("-")) {
                backup.writeTo(context.console().stream());
                return 0;
            }
            new BackupFile(file, "a fleet", FleetBackup::isBackup, force).write(context, output -> {
                backup.writeTo(output);
                return true;
            });
            context.console().result("Fleet: written to " + file + ". Whoever has that file has the fleet.");
            return 0;
        }
    }

    @Command(
            name = "restore",
            description = {
                "Take a fleet's keys and records from a backup. Nodes then converge on what it holds.",
                "With --database, this moves a fleet from one store to another."
            })
    static final class Restore extends StandaloneCommand {
        @Parameters(index = "0", paramLabel = "FILE", description = "Standard input for -.")
        String file = "";

        @Option(
                names = "--database",
                order = 1,
                paramLabel = "URL",
                description = "Into this store, which this host uses from then on.")
        @Nullable
        String database;

        @Option(
                names = "--keys-only",
                order = 2,
                description = "For a further server of a fleet that is in PostgreSQL.")
        boolean keysOnly;

        @Option(
                names = "--force",
                order = 3,
                description = "Replace a fleet that the store holds, and this host's own authority.")
        boolean force;

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            ReeveHome home = context.home();
            home.expectOwn();
            FleetBackup backup;
            try (InputStream input = file.equals("-")
                    ? CurrentProcess.standardInput()
                    : Files.newInputStream(context.callerFile(file))) {
                backup = FleetBackup.read(input);
            }
            ServerKeyStore credentials = ServerKeyStore.of(home);
            StoreAddress store = database == null ? StoreAddress.of(home) : StoreAddress.given(home, database);
            boolean otherKeys = credentials.differFrom(backup.keys());
            if (otherKeys && !force) {
                throw new RefusedException(
                        ErrorCode.CONFLICT,
                        "This host has keys of its own, in " + credentials.directory()
                                + ". To set those aside, add --force.");
            }
            if ((otherKeys || !store.equals(StoreAddress.of(home)))
                    && !ServerControl.running(home).isEmpty()) {
                throw new RefusedException(
                        ErrorCode.CONFLICT, "Stop this host's server first, with `reeve server stop`.");
            }
            if (!keysOnly) {
                backup.restoreTo(store, Ledger.USER_DATA_KINDS, force);
            }
            credentials.adopt(backup.keys(), ServedRepositories.settingsOf(home).names());
            store.remember(home);
            context.console().result(keysOnly ? "Server: has the fleet's keys" : "Fleet: restored to " + store);
            return 0;
        }
    }

    @Command(
            name = "rotate-authority",
            description =
                    "Replace the fleet's authority. Nodes and contexts that connect during the overlap learn of it.")
    static final class RotateAuthority extends FleetCommand {
        @Option(
                names = "--overlap",
                order = 1,
                paramLabel = "DURATION",
                description = "How long the old one is yet to serve; 7d if unsaid.")
        String overlap = "7d";

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            FleetRecords.Rotation rotation =
                    send(context, new CredentialRequest.RotateAuthority(Durations.parsePositive(overlap)));
            return report(
                    context,
                    rotation,
                    "The authority is " + rotation.authority() + " from " + minute(context, rotation.from())
                            + ". Make a new backup.");
        }
    }
}
