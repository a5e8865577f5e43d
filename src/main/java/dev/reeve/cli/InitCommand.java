package dev.reeve.cli;

import dev.reeve.base.archive.BundledFiles;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.manifest.ProjectName;
import dev.reeve.manifest.sources.ManifestFinder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.Objects;
import picocli.CommandLine.Command;

/** Runs outside the agent, so that the file gets the caller's owner and umask. */
@Command(
        name = "init",
        description = {"Write a commented reeve.yaml to start from.", "It runs as written. No file is replaced."},
        footer = """

                Examples:
                  reeve init && reeve up""")
final class InitCommand extends ExecutableCommand {
    static final String MANIFEST = "reeve.yaml";

    @Override
    int run(CommandEnvironment context) throws IOException {
        Path directory = context.caller().directory();
        List<Path> existing = ManifestFinder.in(directory, context.host());
        if (!existing.isEmpty()) {
            throw new InvalidValueException("This directory has a manifest already: "
                    + existing.getFirst().getFileName() + ". Start it with `reeve up`, or move it away first.");
        }
        String name = ProjectName.normalize(Objects.toString(directory.getFileName(), ""));
        Files.writeString(
                directory.resolve(MANIFEST),
                BundledFiles.read(InitCommand.class, "starter.yaml")
                        .replace("PROJECT", name.isEmpty() ? "project" : name),
                StandardOpenOption.CREATE_NEW);
        context.console()
                .result("Wrote " + MANIFEST + ". Start it with `reeve up`, and watch it with `reeve logs -f`.");
        return 0;
    }
}
