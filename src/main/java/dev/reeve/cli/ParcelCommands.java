package dev.reeve.cli;

import dev.reeve.daemon.Build;
import dev.reeve.linux.Self;
import dev.reeve.manifest.spec.InvalidValueException;
import dev.reeve.server.Parcels;
import dev.reeve.server.Tarball;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

/** The commands of {@code server} that carry what it serves by other means than HTTPS. */
final class ParcelCommands {
    private ParcelCommands() {}

    static Parcels parcels(Context context) {
        return new Parcels(context.home(), context.caller().environment());
    }

    private static OutputStream stream(Context context) {
        if (context.caller().terminal().out()) {
            throw new InvalidValueException("This writes no text. Send standard output to a file or a pipe.");
        }
        return context.console().stream();
    }

    @Command(
            name = "export",
            description =
                    "Write a spec with its repository to standard output, for `config --apply` or `server import`.")
    static final class Export extends OutsideVerb {
        @Parameters(index = "0", paramLabel = "SPEC")
        String spec = "";

        @Override
        int run(Context context) throws IOException, InterruptedException {
            parcels(context).write(spec, "", stream(context));
            return 0;
        }
    }

    @Command(name = "import", description = "Serve what another server exported, from standard input.")
    static final class Import extends OutsideVerb {
        @Override
        int run(Context context) throws IOException, InterruptedException {
            context.console().result(parcels(context).handDown(Self.standardInput()) + ": imported");
            return 0;
        }
    }

    @Command(
            name = "tarball",
            description = "Write Reeve with a Java runtime of its own to standard output, as a tar.gz.")
    static final class Pack extends OutsideVerb {
        @Override
        int run(Context context) throws IOException, InterruptedException {
            OutputStream output = stream(context);
            Files.copy(
                    new Tarball(
                                    context.home(),
                                    Build.current(),
                                    context.caller().environment())
                            .obtain(),
                    output);
            return 0;
        }
    }
}
