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
final class ServeCommand extends ExecutableCommand {
    @Mixin
    ServerOptions.ForStart server = new ServerOptions.ForStart();

    @Option(names = "--detached", hidden = true)
    boolean detached;

    /** The file that stderr goes to, so that the server can rotate it. */
    @Option(names = "--log", hidden = true)
    @Nullable
    String log;

    @Override
    int run(CommandEnvironment context) throws IOException, InterruptedException {
        server.useDatabase(context);
        ServerDaemon.run(server.of(context, server.bind, log, detached));
        return 0;
    }
}
