package dev.reeve.cli;

import static java.util.Objects.requireNonNull;

import dev.reeve.api.CommandContext;
import dev.reeve.manifest.ManifestOptions;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** The options that say which project a command is about. */
abstract class ProjectOptions {
    private static final String FILE_HELP = "Read this manifest. Repeat to merge several files.";

    @Spec(Spec.Target.MIXEE)
    @Nullable
    CommandSpec command;

    @Option(
            names = {"-p", "--project"},
            order = 91,
            paramLabel = "NAME",
            description = "Use this project name.")
    @Nullable
    String name;

    @Option(names = "--profile", order = 92, paramLabel = "NAME", description = "Enable the services of this profile.")
    List<String> profiles = new ArrayList<>();

    @Option(
            names = "--env-file",
            order = 93,
            paramLabel = "FILE",
            description = "Read variables from here instead of .env.")
    List<String> envFiles = new ArrayList<>();

    abstract List<String> files();

    static final class WithShortFile extends ProjectOptions {
        @Option(
                names = {"-f", "--file"},
                order = 90,
                paramLabel = "FILE",
                description = FILE_HELP)
        List<String> files = new ArrayList<>();

        @Override
        List<String> files() {
            return files;
        }
    }

    /** For commands on which {@code -f} is {@code --follow}. */
    static final class WithLongFile extends ProjectOptions {
        @Option(names = "--file", order = 90, paramLabel = "FILE", description = FILE_HELP)
        List<String> files = new ArrayList<>();

        @Override
        List<String> files() {
            return files;
        }
    }

    /** Combines these options with those given before the command's name. */
    ManifestOptions request(CommandContext caller) {
        ProjectOptions outer = ((RootCommand) requireNonNull(command).root().userObject()).project;
        return new ManifestOptions(
                caller.directory(),
                caller.environment(),
                both(outer.files(), files()),
                both(outer.envFiles, envFiles),
                name == null ? outer.name : name,
                both(outer.profiles, profiles));
    }

    private static List<String> both(List<String> first, List<String> second) {
        return Stream.concat(first.stream(), second.stream()).toList();
    }
}
