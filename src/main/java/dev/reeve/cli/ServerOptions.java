package dev.reeve.cli;

import dev.reeve.daemon.Build;
import dev.reeve.manifest.ServerAddress;
import dev.reeve.manifest.spec.Port;
import dev.reeve.server.http.Server;
import dev.reeve.server.http.ServerControl;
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
