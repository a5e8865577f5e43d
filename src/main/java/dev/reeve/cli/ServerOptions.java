package dev.reeve.cli;

import dev.reeve.base.value.Port;
import dev.reeve.base.value.Values;
import dev.reeve.host.daemon.BuildDirectory;
import dev.reeve.host.daemon.DaemonFailure;
import dev.reeve.host.daemon.ReeveHome;
import dev.reeve.manifest.ServerAddress;
import dev.reeve.server.fleet.Fleet;
import dev.reeve.server.fleet.store.StoreAddress;
import dev.reeve.server.http.ServerControl;
import dev.reeve.server.http.ServerDaemon;
import dev.reeve.server.trust.ServerKeyStore;
import java.io.IOException;
import java.nio.file.Files;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** Which server a command is about. */
class ServerOptions {
    @Option(names = "--port", order = 1, paramLabel = "PORT", description = "The server's port. Default: 44443.")
    String port = Integer.toString(ServerAddress.DEFAULT_PORT);

    /** The additional options for starting a server. */
    static final class ForStart extends ServerOptions {
        @Option(names = "--bind", order = 2, paramLabel = "ADDRESS", description = "Listen only on this address.")
        @Nullable
        String bind;

        @Option(
                names = "--database",
                order = 3,
                paramLabel = "URL",
                description = "Store the fleet in postgresql://… or 'sqlite'. Later starts use the same store.")
        @Nullable
        String database;

        /** Saves the address in a file, so that its password never appears in a daemon's arguments. */
        void useDatabase(CommandEnvironment context) throws IOException, InterruptedException {
            ReeveHome home = context.home();
            if (database == null) {
                warnOfLostStore(context, StoreAddress.of(home));
                return;
            }
            ServerKeyStore.of(home).require();
            home.expectOwn();
            StoreAddress given = StoreAddress.given(home, database);
            StoreAddress former = StoreAddress.of(home);
            if (given.equals(former)) {
                return;
            }
            if (!ServerControl.running(home).isEmpty()) {
                throw DaemonFailure.of("A server runs here with the store " + former + ". Stop it first.");
            }
            Fleet.verify(home, given);
            given.remember(home);
            if (former.isInUse() && !former.toString().equals(given.toString())) {
                context.console()
                        .warn("The data in " + former
                                + " was not moved. To move a fleet, use `reeve server backup` and `restore`.");
            }
        }

        /** The sealing key is created with a fleet's first record, so it shows that there was a fleet. */
        private static void warnOfLostStore(CommandEnvironment context, StoreAddress address) throws IOException {
            if (address.url().isEmpty()
                    && Files.exists(ServerKeyStore.of(context.home()).sealingKeyFile())
                    && (Files.notExists(address.file()) || Files.size(address.file()) == 0)) {
                context.console()
                        .warn("This host has had a fleet, but " + address + " is missing or empty, so the server knows"
                                + " no node or project. Nodes keep what they run. `reeve server restore FILE` brings"
                                + " the fleet back from a backup.");
            }
        }
    }

    /** Without this note, "not running" would seem to be true of every port. */
    static void noteRunningServers(CommandEnvironment context) throws IOException {
        for (ServerAddress other : ServerControl.running(context.home())) {
            context.console()
                    .note("A server runs on port " + other.port() + ". Add --port " + other.port() + " to name it.");
        }
    }

    ServerControl control(CommandEnvironment context) {
        return new ServerControl(of(context, null, null, true));
    }

    ServerDaemon.Options of(CommandEnvironment context, @Nullable String bind, @Nullable String log, boolean detached) {
        return new ServerDaemon.Options(
                context.home(),
                BuildDirectory.current(),
                context.variables(),
                Values.parseNamed("--port", port, Port::number),
                bind == null ? null : Values.parseNamed("--bind", bind, Port::address),
                log == null ? null : context.callerFile(log),
                detached);
    }
}
