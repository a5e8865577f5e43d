package dev.reeve.cli;

import static java.util.Objects.requireNonNull;

import dev.reeve.api.ErrorReport;
import dev.reeve.api.ProblemRecord;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.InvalidManifestException;
import dev.reeve.manifest.importing.ImportContext;
import dev.reeve.manifest.importing.ImportFormat;
import dev.reeve.manifest.importing.ImportResult;
import dev.reeve.manifest.importing.ImportWarning;
import dev.reeve.manifest.importing.InvalidSourceException;
import dev.reeve.manifest.sources.ManifestFinder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermission;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** Outside the agent, so that the file gets the caller's owner and umask. */
@Command(
        name = "import",
        description = {
            "Make a reeve.yaml of a Procfile, supervisord.conf or process-compose.yaml.",
            "Lists whatever is left out, or behaves otherwise."
        },
        footer = """

                Examples:
                  reeve import
                  reeve import /etc/supervisor/supervisord.conf -o reeve.yaml
                  reeve import --from procfile processes.txt -o -""")
final class ImportCommand extends StandaloneCommand {
    private static final String CANNOT_RUN = "The manifest cannot run on this machine as it is.";
    private static final String STDOUT = "-";

    @Parameters(arity = "0..1", paramLabel = "FILE", description = "By default, the one in this directory.")
    @Nullable
    String file;

    @Option(
            names = "--from",
            order = 1,
            paramLabel = "FORMAT",
            description = "procfile, supervisord or process-compose.")
    @Nullable
    String from;

    @Option(
            names = {"-o", "--output"},
            order = 2,
            paramLabel = "FILE",
            description = "Write here, not beside the source; - prints it.")
    @Nullable
    String output;

    @Option(names = "--force", order = 3, description = "Replace the manifest if there is one.")
    boolean force;

    @Option(names = "--json", order = 4, description = "Print the report as JSON, with the manifest in it.")
    boolean json;

    @Override
    int run(CommandEnvironment context) throws IOException {
        RecordingHost host = new RecordingHost(context.host(), true);
        ImportContext origin = new ImportContext(
                host,
                directory -> Files.isDirectory(directory) ? Directories.list(directory) : List.of(),
                context.caller().directory(),
                context.caller().environment(),
                CurrentProcess.hostName());
        ImportFormat format = from == null ? null : ImportFormat.parse(from);
        Path source = origin.host()
                .canonical(
                        file == null
                                ? ImportResult.find(origin, format)
                                : origin.directory().resolve(file));
        boolean prints = STDOUT.equals(output);
        Path target = origin.host().canonical(target(context, source));
        ImportResult made;
        try {
            made = ImportResult.of(origin, source, format, target);
        } catch (InvalidSourceException invalid) {
            context.console().problems(invalid.problems());
            if (json) {
                context.console()
                        .json(new Report(
                                false, null, null, null, List.of(), List.of(), ProblemRecord.of(invalid.problems())));
            }
            return context.console().fail(ErrorReport.of(new InvalidManifestException(invalid.problems())));
        }
        if (!prints) {
            write(origin, source, host.files(), target, made.manifest());
        }
        report(context, made, prints ? null : origin.nameOf(target));
        if (!prints && target.endsWith(InitCommand.MANIFEST)) {
            ManifestFinder.in(requireNonNull(target.getParent()), origin.host()).stream()
                    .filter(other -> !other.equals(target) && !other.equals(source))
                    .forEach(other -> context.console()
                            .warn("Reeve now reads this manifest, and not " + origin.nameOf(other) + "."));
        }
        return made.isValid() ? 0 : context.console().fail(ErrorCode.CHECK_FAILED, CANNOT_RUN);
    }

    /** What is printed is taken to be saved in the current directory. */
    private Path target(CommandEnvironment context, Path source) {
        if (output == null) {
            return source.resolveSibling(InitCommand.MANIFEST);
        }
        Path named = context.callerFile(output.equals(STDOUT) ? "." : output);
        return Files.isDirectory(named) ? named.resolve(InitCommand.MANIFEST) : named;
    }

    private void write(ImportContext origin, Path source, Set<Path> read, Path target, String manifest)
            throws IOException {
        if (Files.exists(target) && Files.isSameFile(source, target)) {
            throw new InvalidValueException(
                    origin.nameOf(target) + " is the file to import. Name another with --output.");
        }
        if (Files.exists(target) && !Files.isRegularFile(target)) {
            throw new InvalidValueException(origin.nameOf(target) + " is not a file on disk. For a stream, use -.");
        }
        if (!force && Files.exists(target, LinkOption.NOFOLLOW_LINKS)) {
            throw new InvalidValueException(origin.nameOf(target)
                    + " is there already. Replace it with --force, or name another file with --output.");
        }
        // A source that others may not read may hold passwords, which the manifest then does too.
        for (Path part : read) {
            if (!Files.getPosixFilePermissions(part).contains(PosixFilePermission.OTHERS_READ)) {
                Directories.replacePrivate(target, manifest);
                return;
            }
        }
        Files.writeString(target, manifest);
    }

    private void report(CommandEnvironment context, ImportResult made, @Nullable String written) {
        Console console = context.console();
        if (json) {
            console.json(new Report(
                    made.isValid(),
                    made.format().toString(),
                    written,
                    made.manifest(),
                    made.services(),
                    made.notes(),
                    ProblemRecord.of(made.problems())));
            return;
        }
        if (written == null) {
            console.result(made.manifest().substring(0, made.manifest().length() - 1));
        }
        made.notes().forEach(note -> console.note(note.toString()));
        console.problems(made.problems());
        if (written != null) {
            console.result("Wrote " + written + ", with " + Values.listAbbreviated(made.services()) + ".");
        }
        if (!made.isValid()) {
            console.error(CANNOT_RUN + " Fix the problems above, then run `reeve check`.");
        }
    }

    /** {@code output} is null when no file was written. */
    record Report(
            boolean valid,
            @Nullable String format,
            @Nullable String output,
            @Nullable String manifest,
            List<String> services,
            List<ImportWarning> notes,
            List<ProblemRecord> problems) {}
}
