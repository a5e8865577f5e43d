package dev.reeve.cli;

import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.value.Port;
import dev.reeve.host.daemon.BuildDirectory;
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
    @Option(names = "--port", order = 1, paramLabel = "PORT", description = "44443 if unsaid.")
    String port = Integer.toString(ServerAddress.DEFAULT_PORT);

    /** Those of one that is to start. */
    static final class ForStart extends ServerOptions {
        @Option(
                names = "--bind",
                order = 2,
                paramLabel = "ADDRESS",
                description = "Listen only there, not on every address.")
        @Nullable
        String bind;

        @Option(
                names = "--database",
                order = 3,
                paramLabel = "URL",
                description = "Keep the fleet in postgresql://…, or in 'sqlite'. This host remembers it.")
        @Nullable
        String database;

        /** It is kept in a file, so that its password is in no daemon's arguments. */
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
            if (!given.equals(former)) {
                if (!ServerControl.running(home).isEmpty()) {
                    throw new RefusedException(
                            ErrorCode.DAEMON_FAILED,
                            "A server runs here with the store " + former + ". Stop it first.");
                }
                Fleet.verify(home, given);
                given.remember(home);
                if (former.isInUse() && !former.toString().equals(given.toString())) {
                    context.console()
                            .warn("What " + former
                                    + " holds stays there. `reeve server backup` and `restore` move a fleet.");
                }
            }
        }

        /** The key to a fleet's secrets is made with its first record. */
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

        ServerDaemon.Options of(CommandEnvironment context, @Nullable String log, boolean detached) {
            return new ServerDaemon.Options(
                    context.home(),
                    BuildDirectory.current(),
                    context.caller().environment(),
                    ServerAddress.port(port),
                    bind == null ? null : Port.address(bind),
                    log == null ? null : context.callerFile(log),
                    detached);
        }
    }

    ServerControl control(CommandEnvironment context) {
        return new ServerControl(new ServerDaemon.Options(
                context.home(),
                BuildDirectory.current(),
                context.caller().environment(),
                ServerAddress.port(port),
                null,
                null,
                true));
    }
}
