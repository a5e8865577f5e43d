package dev.reeve.cli;

import dev.reeve.api.FleetRecords;
import dev.reeve.api.request.CredentialRequest;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.value.Durations;
import dev.reeve.base.value.Values;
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

/** The commands of {@code reeve server} that back up, restore and re-key a fleet. */
final class FleetStoreCommands {
    private FleetStoreCommands() {}

    @Command(name = "backup", description = "Write the fleet's records and keys to a file. Servers may keep running.")
    static final class Backup extends ExecutableCommand {
        @Parameters(index = "0", paramLabel = "FILE", description = "The backup file, or - for stdout.")
        String file = "";

        @Option(names = "--force", description = "Replace FILE even if it is not a backup of a fleet.")
        boolean force;

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            ServerKeyStore credentials = ServerKeyStore.of(context.home()).require();
            boolean piped = file.equals("-");
            Values.rejectIf(piped && context.caller().terminal().out(), "Name a file, or send standard output to one.");
            FleetBackup backup = FleetBackup.of(StoreAddress.of(context.home()), credentials.export());
            if (piped) {
                backup.writeTo(context.console().stream());
                return 0;
            }
            new BackupFile(file, "a fleet", FleetBackup::isBackup, force).write(context, output -> {
                backup.writeTo(output);
                return true;
            });
            context.console().result("Fleet: written to " + file + ". Anyone who has that file can control the fleet.");
            return 0;
        }
    }

    @Command(
            name = "restore",
            description = {
                "Restore a fleet's keys and records from a backup. Nodes then run what the backup describes.",
                "With --database, this moves a fleet from one store to another."
            })
    static final class Restore extends ExecutableCommand {
        @Parameters(index = "0", paramLabel = "FILE", description = "The backup file, or - for stdin.")
        String file = "";

        @Option(
                names = "--database",
                paramLabel = "URL",
                description = "Restore into this store, and use it from now on.")
        @Nullable
        String database;

        @Option(names = "--keys-only", description = "Restore only the keys, to add a server to a fleet in PostgreSQL.")
        boolean keysOnly;

        @Option(names = "--force", description = "Replace an existing fleet in the store, and this host's authority.")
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
                String conflict = "This host already has other keys, in " + credentials.directory();
                throw new RefusedException(ErrorCode.CONFLICT, conflict + ". To set those aside, add --force.");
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
            context.console().result(keysOnly ? "Server: restored the fleet's keys" : "Fleet: restored to " + store);
            return 0;
        }
    }

    @Command(
            name = "rotate-authority",
            description =
                    "Replace the fleet's certificate authority. Nodes and contexts that connect during the overlap receive the new one.")
    static final class RotateAuthority extends FleetCommand {
        @Option(
                names = "--overlap",
                paramLabel = "DURATION",
                description = "How long the old authority stays valid. Default: 7d.")
        String overlap = "7d";

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            FleetRecords.Rotation rotation = callFleet(
                    context,
                    new CredentialRequest.RotateAuthority(
                            Values.parseNamed("--overlap", overlap, Durations::parsePositive)));
            String change =
                    "The authority is " + rotation.authority() + " from " + formatTime(context, rotation.from());
            return report(context, rotation, change + ". Make a new backup.");
        }
    }
}
