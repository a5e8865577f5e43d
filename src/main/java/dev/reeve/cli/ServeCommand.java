package dev.reeve.cli;

import dev.reeve.server.http.ServerDaemon;
import java.io.IOException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "serve",
        description = "Run the server in the foreground, with its log on stderr.",
        footer = "%nExample:%n  reeve serve --port 8443")
final class ServeCommand extends StandaloneCommand {
    @Mixin
    ServerOptions.ForStart server = new ServerOptions.ForStart();

    @Option(names = "--detached", hidden = true)
    boolean detached;

    /** Which file its stderr is, so that it can rotate that. */
    @Option(names = "--log", hidden = true)
    @Nullable
    String log;

    @Override
    int run(CommandEnvironment context) throws IOException, InterruptedException {
        server.useDatabase(context);
        ServerDaemon.run(server.of(context, log, detached));
        return 0;
    }
}
