package dev.reeve.cli;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.host.daemon.BuildDirectory;
import dev.reeve.server.provisioning.RuntimeTarball;
import dev.reeve.server.provisioning.SpecBundles;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

/** The commands of {@code server} that carry what it serves by other means than HTTPS. */
final class BundleCommands {
    private BundleCommands() {}

    static SpecBundles bundles(CommandEnvironment context) {
        return new SpecBundles(context.home(), context.caller().environment());
    }

    private static OutputStream stream(CommandEnvironment context) {
        if (context.caller().terminal().out()) {
            throw new InvalidValueException("This writes no text. Send standard output to a file or a pipe.");
        }
        return context.console().stream();
    }

    @Command(
            name = "export",
            description =
                    "Write a spec with its repository to standard output, for `config --apply` or `server import`.")
    static final class Export extends StandaloneCommand {
        @Parameters(index = "0", paramLabel = "SPEC")
        String spec = "";

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            bundles(context).write(spec, "", stream(context));
            return 0;
        }
    }

    @Command(name = "import", description = "Serve what another server exported, from standard input.")
    static final class Import extends StandaloneCommand {
        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            context.console().result(bundles(context).importForServing(CurrentProcess.standardInput()) + ": imported");
            return 0;
        }
    }

    @Command(
            name = "tarball",
            description = "Write Reeve with a Java runtime of its own to standard output, as a tar.gz.")
    static final class Tarball extends StandaloneCommand {
        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            OutputStream output = stream(context);
            Files.copy(
                    new RuntimeTarball(
                                    context.home(),
                                    BuildDirectory.current(),
                                    context.caller().environment())
                            .obtain(),
                    output);
            return 0;
        }
    }
}
