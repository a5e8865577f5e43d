package dev.reeve.cli;

import dev.reeve.daemon.Build;
import dev.reeve.daemon.DaemonException;
import dev.reeve.daemon.Home;
import dev.reeve.fleet.Fleet;
import dev.reeve.fleet.store.StoreAddress;
import dev.reeve.manifest.ServerAddress;
import dev.reeve.manifest.spec.Port;
import dev.reeve.server.http.Server;
import dev.reeve.server.http.ServerControl;
import dev.reeve.server.trust.Credentials;
import java.io.IOException;
import java.nio.file.Files;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** Which server a command is about. */
class ServerOptions {
    @Option(names = "--port", order = 1, paramLabel = "PORT", description = "44443 if unsaid.")
    String port = Integer.toString(ServerAddress.USUAL_PORT);

    /** Those of one that is to start. */
    static final class ToListen extends ServerOptions {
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
        void useDatabase(Context context) throws IOException, InterruptedException {
            Home home = context.home();
            if (database == null) {
                warnOfLostStore(context, StoreAddress.of(home));
                return;
            }
            Credentials.of(home).require();
            home.expectOwn();
            StoreAddress given = StoreAddress.given(home, database);
            StoreAddress former = StoreAddress.of(home);
            if (!given.equals(former)) {
                if (!ServerControl.running(home).isEmpty()) {
                    throw new DaemonException("A server runs here with the store " + former + ". Stop it first.");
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
        private static void warnOfLostStore(Context context, StoreAddress address) throws IOException {
            if (address.url().isEmpty()
                    && Files.exists(Credentials.of(context.home()).sealingKeyFile())
                    && (Files.notExists(address.file()) || Files.size(address.file()) == 0)) {
                context.console()
                        .warn("This host has had a fleet, but " + address + " is missing or empty, so the server knows"
                                + " no node or project. Nodes keep what they run. `reeve server restore FILE` brings"
                                + " the fleet back from a backup.");
            }
        }

        Server.Options of(Context context, @Nullable String log, boolean detached) {
            return new Server.Options(
                    context.home(),
                    Build.current(),
                    context.caller().environment(),
                    ServerAddress.port(port),
                    bind == null ? null : Port.address(bind),
                    log == null ? null : context.ownFile(log),
                    detached);
        }
    }

    ServerControl control(Context context) {
        return new ServerControl(new Server.Options(
                context.home(),
                Build.current(),
                context.caller().environment(),
                ServerAddress.port(port),
                null,
                null,
                true));
    }
}
