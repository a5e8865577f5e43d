package dev.reeve.cli;

import static java.util.Objects.requireNonNull;

import dev.reeve.api.ErrorReport;
import dev.reeve.api.ProblemRecord;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.InvalidManifestException;
import dev.reeve.manifest.importing.ImportContext;
import dev.reeve.manifest.importing.ImportFormat;
import dev.reeve.manifest.importing.ImportResult;
import dev.reeve.manifest.importing.ImportWarning;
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

/** Runs outside the agent, so that the file gets the caller's owner and umask. */
@Command(
        name = "import",
        description = {
            "Convert a Procfile, supervisord.conf or process-compose.yaml to a reeve.yaml.",
            "Lists the settings that are dropped or behave differently."
        },
        footer = """

                Examples:
                  reeve import
                  reeve import /etc/supervisor/supervisord.conf -o reeve.yaml
                  reeve import --from procfile processes.txt -o -""")
final class ImportCommand extends ReportingCommand {
    private static final String CANNOT_RUN = "The manifest cannot run on this machine as it is.";
    private static final String STDOUT = "-";

    @Parameters(arity = "0..1", paramLabel = "FILE", description = "Default: the one found in this directory.")
    @Nullable
    String file;

    @Option(names = "--from", paramLabel = "FORMAT", description = "procfile, supervisord or process-compose.")
    @Nullable
    String from;

    @Option(
            names = {"-o", "--output"},
            paramLabel = "FILE",
            description = "The file to write, or - for stdout. Default: reeve.yaml beside the source.")
    @Nullable
    String output;

    @Option(names = "--force", description = "Replace an existing manifest.")
    boolean force;

    @Override
    int run(CommandEnvironment context) throws IOException {
        Console console = context.console();
        RecordingHost host = new RecordingHost(context.host(), true);
        ImportContext origin = new ImportContext(
                host,
                directory -> Files.isDirectory(directory) ? Directories.list(directory) : List.of(),
                context.caller().directory(),
                context.variables(),
                CurrentProcess.hostName());
        ImportFormat format = from == null ? null : ImportFormat.parse(from);
        Path given = file == null
                ? ImportResult.find(origin, format)
                : origin.directory().resolve(file);
        Path source = host.canonical(given);
        boolean prints = STDOUT.equals(output);
        Path target = host.canonical(target(context, source));
        ImportResult result;
        try {
            result = ImportResult.of(origin, source, format, target);
        } catch (InvalidManifestException invalid) {
            console.problems(invalid.problems());
            if (json) {
                List<ProblemRecord> problems = ProblemRecord.of(invalid.problems());
                console.json(new Report(false, null, null, null, List.of(), List.of(), problems));
            }
            return console.fail(ErrorReport.of(invalid));
        }
        if (!prints) {
            write(origin, source, host.files(), target, result.manifest());
        }
        print(console, result, prints ? null : origin.nameOf(target));
        if (!prints && target.endsWith(InitCommand.MANIFEST)) {
            ManifestFinder.in(requireNonNull(target.getParent()), host).stream()
                    .filter(other -> !other.equals(target) && !other.equals(source))
                    .forEach(other ->
                            console.warn("Reeve now reads this manifest, and not " + origin.nameOf(other) + "."));
        }
        return result.isValid() ? 0 : console.fail(ErrorCode.CHECK_FAILED, CANNOT_RUN);
    }

    /** Assumes that a printed manifest will be saved in the current directory. */
    private Path target(CommandEnvironment context, Path source) {
        if (output == null) {
            return source.resolveSibling(InitCommand.MANIFEST);
        }
        Path named = context.callerFile(output.equals(STDOUT) ? "." : output);
        return Files.isDirectory(named) ? named.resolve(InitCommand.MANIFEST) : named;
    }

    private void write(ImportContext origin, Path source, Set<Path> read, Path target, String manifest)
            throws IOException {
        String name = origin.nameOf(target);
        if (Files.exists(target)) {
            Values.rejectIf(
                    Files.isSameFile(source, target), name + " is the file to import. Name another with --output.");
            Values.rejectIf(!Files.isRegularFile(target), name + " is not a file on disk. For a stream, use -.");
        }
        Values.rejectIf(
                !force && Files.exists(target, LinkOption.NOFOLLOW_LINKS),
                name + " already exists. Replace it with --force, or name another file with --output.");
        // A private source may hold passwords, so the manifest is private too.
        for (Path part : read) {
            if (!Files.getPosixFilePermissions(part).contains(PosixFilePermission.OTHERS_READ)) {
                Directories.replacePrivate(target, manifest);
                return;
            }
        }
        Files.writeString(target, manifest);
    }

    private void print(Console console, ImportResult result, @Nullable String written) {
        if (json) {
            console.json(new Report(
                    result.isValid(),
                    result.format().toString(),
                    written,
                    result.manifest(),
                    result.services(),
                    result.notes(),
                    ProblemRecord.of(result.problems())));
            return;
        }
        if (written == null) {
            console.result(result.manifest().substring(0, result.manifest().length() - 1));
        }
        result.notes().forEach(note -> console.note(note.toString()));
        console.problems(result.problems());
        if (written != null) {
            console.result("Wrote " + written + ", with " + Values.listAbbreviated(result.services()) + ".");
        }
        if (!result.isValid()) {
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
