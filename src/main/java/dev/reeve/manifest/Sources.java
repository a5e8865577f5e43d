package dev.reeve.manifest;

import dev.reeve.manifest.spec.InvalidValueException;
import dev.reeve.manifest.text.EnvFile;
import dev.reeve.manifest.text.Interpolation;
import dev.reeve.manifest.text.Node;
import dev.reeve.manifest.text.Position;
import dev.reeve.manifest.text.Problems;
import dev.reeve.manifest.text.SourceFile;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A project's files as text, and the variables that they may use. */
final class Sources {
    private record EnvFileUse(Path file, boolean raw, Map<String, String> earlier) {}

    private final Request request;
    private final Host host;
    private final Problems problems;
    private final Path folder;
    private final Interpolation interpolation;
    private final Map<String, String> variables = new HashMap<>();
    private final Map<EnvFileUse, Map<String, String>> envFiles = new HashMap<>();
    private final Set<String> used = new HashSet<>();
    private final List<Sources> included = new ArrayList<>();

    Sources(Request request, Path folder, Host host, Problems problems) {
        this.request = request;
        this.host = host;
        this.problems = problems;
        this.folder = folder;
        this.interpolation = new Interpolation(problems);
        List<Path> files = request.envFiles().isEmpty()
                ? Stream.of(folder.resolve(".env")).filter(host::exists).toList()
                : request.envFiles().stream().map(request.directory()::resolve).toList();
        for (Path file : files) {
            read(file, null)
                    .ifPresent(source -> variables.putAll(
                            new EnvFile(source, request.environment(), variables, interpolation, problems)
                                    .read(false)));
        }
        variables.putAll(request.environment());
    }

    /** For an included project, whose env files can add to these variables but change none. */
    Sources within(Path otherFolder, List<Path> otherEnvFiles) {
        Sources other = new Sources(
                new Request(
                        request.directory(),
                        variables,
                        List.of(),
                        otherEnvFiles.stream().map(Path::toString).toList(),
                        null,
                        List.of()),
                otherFolder,
                host,
                problems);
        included.add(other);
        return other;
    }

    /** The variables that the files have asked for so far. */
    Set<String> usedVariables() {
        Set<String> all = new HashSet<>(used);
        all.addAll(interpolation.used());
        included.forEach(other -> all.addAll(other.usedVariables()));
        return all;
    }

    Path folder() {
        return folder;
    }

    Optional<String> variable(String name) {
        used.add(name);
        return Optional.ofNullable(variables.get(name));
    }

    void define(String name, String value) {
        variables.put(name, value);
    }

    Node interpolate(Node node) {
        return interpolation.apply(node, variables);
    }

    /** A path that the manifest names: relative to its folder, or to the caller's home with {@code ~/}. */
    Path resolve(String path) {
        if (path.equals("~") || path.startsWith("~/")) {
            String home = variable("HOME").orElseThrow(() -> new InvalidValueException("'~' needs HOME to be set."));
            return folder.resolve(home + path.substring(1)).normalize();
        }
        return folder.resolve(path).normalize();
    }

    /** A service's env file, read once however many services name it. */
    Map<String, String> envFile(Path file, boolean raw, Map<String, String> earlier, Position namedAt) {
        Map<String, String> values = envFiles.computeIfAbsent(
                new EnvFileUse(file, raw, Map.copyOf(earlier)),
                _ -> read(file, namedAt)
                        .map(source -> new EnvFile(source, variables, earlier, interpolation, problems).read(raw))
                        .orElse(Map.of()));
        // A line with only a name passes that variable on.
        values.forEach((name, value) -> {
            if (value.equals(variables.get(name))) {
                used.add(name);
            }
        });
        return values;
    }

    Optional<SourceFile> read(Path file, @Nullable Position namedAt) {
        String name = (file.startsWith(request.directory()) && !file.equals(request.directory())
                        ? request.directory().relativize(file)
                        : file)
                .toString();
        try {
            return SourceFile.decode(name, host.read(file, SourceFile.MAX_BYTES + 1), problems);
        } catch (IOException unreadable) {
            problems.error(namedAt, "Cannot read " + name + ": " + unreadable.getMessage() + ".");
            return Optional.empty();
        }
    }
}
