package dev.reeve.cli;

import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.value.Values;
import dev.reeve.host.daemon.BuildDirectory;
import dev.reeve.server.provisioning.RuntimeTarball;
import dev.reeve.server.provisioning.SpecBundles;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

/** The commands of {@code server} that transfer specs and Reeve itself through pipes instead of HTTPS. */
final class BundleCommands {
    private BundleCommands() {}

    static SpecBundles bundles(CommandEnvironment context) {
        return new SpecBundles(context.home(), context.variables());
    }

    private static OutputStream stream(CommandEnvironment context) {
        Values.rejectIf(context.caller().terminal().out(), "The output is binary. Redirect it to a file or a pipe.");
        return context.console().stream();
    }

    @Command(
            name = "export",
            description = "Write a spec and its repository to stdout, for `config --apply` or `server import`.")
    static final class Export extends ExecutableCommand {
        @Parameters(index = "0", paramLabel = "SPEC")
        String spec = "";

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            bundles(context).write(spec, "", stream(context));
            return 0;
        }
    }

    @Command(name = "import", description = "Read another server's export from stdin, and serve it.")
    static final class Import extends ExecutableCommand {
        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            context.console().result(bundles(context).importForServing(CurrentProcess.standardInput()) + ": imported");
            return 0;
        }
    }

    @Command(name = "tarball", description = "Write Reeve and a Java runtime to stdout, as a tar.gz.")
    static final class Tarball extends ExecutableCommand {
        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            OutputStream output = stream(context);
            RuntimeTarball tarball = new RuntimeTarball(context.home(), BuildDirectory.current(), context.variables());
            Files.copy(tarball.obtain(), output);
            return 0;
        }
    }
}
