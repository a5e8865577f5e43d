package dev.reeve.manifest.sources;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.base.value.Values;
import dev.reeve.manifest.ManifestHost;
import dev.reeve.manifest.ManifestOptions;
import dev.reeve.manifest.text.Problems;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Finds a project's manifest files, and the env files that give it variables. */
public final class ManifestFinder {
    static final List<String> NAMES = List.of(
            "reeve.yaml", "reeve.yml", "compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml");

    /** The variables that say which files are read. */
    public static final List<String> SETTINGS =
            List.of("COMPOSE_FILE", "COMPOSE_PATH_SEPARATOR", "COMPOSE_ENV_FILES", "COMPOSE_DISABLE_ENV_FILE");

    private ManifestFinder() {}

    /** The files that the caller named, or else the nearest manifest and its override; empty if there is none. */
    public static List<Path> files(ManifestOptions request, ManifestHost host) {
        List<String> named = named(request, host);
        if (!named.isEmpty()) {
            return named.stream()
                    .map(name -> host.canonical(request.directory().resolve(name)))
                    .toList();
        }
        for (Path directory = request.directory(); directory != null; directory = directory.getParent()) {
            for (String name : NAMES) {
                if (host.exists(directory.resolve(name))) {
                    return withOverride(host.canonical(directory.resolve(name)), name, host);
                }
            }
        }
        return List.of();
    }

    /** The files as {@code --file} names them, or else {@code COMPOSE_FILE} in the shell or an env file. */
    public static List<String> named(ManifestOptions request, ManifestHost host) {
        if (!request.files().isEmpty()) {
            return request.files();
        }
        // Errors in the env files are reported when the project is read.
        ManifestSources here = new ManifestSources(request, request.directory(), host, new Problems(host::charge));
        String separator = here.variable("COMPOSE_PATH_SEPARATOR").orElse("");
        String listed = here.variable("COMPOSE_FILE").orElse("");
        return listed.isEmpty()
                ? List.of()
                : List.of(listed.split(Pattern.quote(separator.isEmpty() ? ":" : separator), -1));
    }

    /** Whether {@code COMPOSE_REMOVE_ORPHANS} is on, in the shell or an env file. */
    public static boolean removesOrphans(ManifestOptions request, ManifestHost host) {
        Path directory = request.files().isEmpty()
                ? request.directory()
                : requireNonNullElse(files(request, host).getFirst().getParent(), request.directory());
        ManifestSources sources = new ManifestSources(request, directory, host, new Problems(host::charge));
        String setting = sources.variable("COMPOSE_REMOVE_ORPHANS").orElse("");
        return Values.normalize(setting).matches("1|t|true|y");
    }

    /** The env files as {@code --env-file} names them, or else {@code COMPOSE_ENV_FILES} in the shell. */
    public static List<String> namedEnvFiles(ManifestOptions request) {
        if (!request.envFiles().isEmpty()) {
            return request.envFiles();
        }
        String listed = request.environment().getOrDefault("COMPOSE_ENV_FILES", "");
        return Stream.of(listed.split(",", -1)).filter(name -> !name.isEmpty()).toList();
    }

    /**
     * Returns groups of files, of which the first wins: those that the caller named, or else the {@code .env} of the caller's directory
     * and then that of the project's {@code directory}. With {@code --file}, the caller's directory is not used.
     */
    public static List<List<Path>> envFiles(
            ManifestOptions request, Path directory, ManifestHost host, Problems problems) {
        List<String> named = namedEnvFiles(request);
        if (!named.isEmpty()) {
            return List.of(named.stream().map(request.directory()::resolve).toList());
        }
        if (isDotEnvDisabled(request, problems)) {
            return List.of();
        }
        List<Path> own = dotEnv(directory, host);
        List<Path> callers = request.files().isEmpty() && !directory.equals(request.directory())
                ? dotEnv(request.directory(), host)
                : List.of();
        return callers.stream().map(host::canonical).toList().equals(own) ? List.of(own) : List.of(callers, own);
    }

    public static List<Path> dotEnv(Path directory, ManifestHost host) {
        return Stream.of(directory.resolve(".env")).filter(host::exists).toList();
    }

    private static boolean isDotEnvDisabled(ManifestOptions request, Problems problems) {
        String setting = request.environment().getOrDefault("COMPOSE_DISABLE_ENV_FILE", "0");
        boolean disabled = setting.matches("1|t|T|true|True|TRUE");
        if (!disabled && !setting.matches("0|f|F|false|False|FALSE")) {
            problems.error("COMPOSE_DISABLE_ENV_FILE is " + Values.quote(setting) + ". Set it to true or false.");
        }
        return disabled;
    }

    /** The manifests in one directory. Reeve uses the first. */
    public static List<Path> in(Path directory, ManifestHost host) {
        return NAMES.stream().map(directory::resolve).filter(host::exists).toList();
    }

    private static List<Path> withOverride(Path manifest, String name, ManifestHost host) {
        String stem = name.substring(0, name.lastIndexOf('.'));
        Stream<Path> override = Stream.of(".override.yaml", ".override.yml")
                .map(ending -> manifest.resolveSibling(stem + ending))
                .filter(host::exists)
                .limit(1);
        return Stream.concat(Stream.of(manifest), override).toList();
    }
}
