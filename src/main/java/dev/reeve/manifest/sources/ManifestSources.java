package dev.reeve.manifest.sources;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.manifest.ManifestHost;
import dev.reeve.manifest.ManifestOptions;
import dev.reeve.manifest.text.EnvFile;
import dev.reeve.manifest.text.Interpolation;
import dev.reeve.manifest.text.Problems;
import dev.reeve.manifest.text.SourceFile;
import dev.reeve.manifest.text.SourcePosition;
import dev.reeve.manifest.text.YamlNode;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A project's files as text, and the variables that they may use. */
public final class ManifestSources {
    private static final String SETTING = "COMPOSE_";

    private record EnvFileUse(Path file, EnvFile.Format format) {}

    /** A parsed env file. It is valid for any service that has the same values for the names that it looked up. */
    private record EnvFileReading(Map<String, String> values, Lookups declared, Lookups earlier) {}

    /** Looks names up in a map, and remembers the answers. */
    private record Lookups(Map<String, @Nullable String> answers) {
        Lookups() {
            this(new HashMap<>());
        }

        Optional<String> find(String name, Map<String, String> source) {
            answers.put(name, source.get(name));
            return Optional.ofNullable(source.get(name));
        }

        boolean areValidFor(Map<String, String> source) {
            return answers.entrySet().stream()
                    .allMatch(answer -> Objects.equals(answer.getValue(), source.get(answer.getKey())));
        }
    }

    private final Path callerDirectory;
    private final ManifestHost host;
    private final Problems problems;
    private final Path directory;
    private final Interpolation interpolation;
    private final Map<String, String> variables;
    private final Map<EnvFileUse, EnvFileReading> envFiles = new HashMap<>();
    private final Map<Path, Optional<SourceFile>> envTexts = new HashMap<>();
    private final Set<String> used = new HashSet<>();
    private final Set<SourceFile> files = new HashSet<>();
    private final List<ManifestSources> included = new ArrayList<>();

    /** {@code directory} is the directory of the project's first file. */
    public ManifestSources(ManifestOptions request, Path directory, ManifestHost host, Problems problems) {
        this(request.directory(), request.environment(), directory, host, problems);
        variables.putIfAbsent("PWD", callerDirectory.toString());
        used.addAll(ManifestFinder.SETTINGS);
        Path searched = request.files().isEmpty() ? callerDirectory : directory;
        addSettings(ManifestFinder.envFiles(request, searched, host, problems).stream()
                .flatMap(List::stream)
                .toList());
        ManifestFinder.envFiles(request, directory, host, problems).forEach(this::addVariables);
    }

    private ManifestSources(
            Path callerDirectory, Map<String, String> variables, Path directory, ManifestHost host, Problems problems) {
        this.callerDirectory = callerDirectory;
        this.variables = new HashMap<>(variables);
        this.host = host;
        this.problems = problems;
        this.directory = directory;
        this.interpolation = new Interpolation(problems);
    }

    /** Compose reads the {@code COMPOSE_} variables first, so a line can use one that is set further down. */
    private void addSettings(List<Path> group) {
        if (group.stream()
                .flatMap(file -> readEnvFile(file, null).stream())
                .noneMatch(source -> source.text().contains(SETTING))) {
            return;
        }
        Problems reportedLater = new Problems(host::charge);
        Interpolation first = new Interpolation(reportedLater);
        variablesOf(group, first, reportedLater).forEach((name, value) -> {
            if (name.startsWith(SETTING)) {
                variables.putIfAbsent(name, value);
            }
        });
        used.addAll(first.used());
    }

    /** Among these files the last wins, but none changes a variable that is set already. */
    private void addVariables(List<Path> group) {
        variablesOf(group, interpolation, problems).forEach(variables::putIfAbsent);
    }

    private Map<String, String> variablesOf(List<Path> group, Interpolation expander, Problems reported) {
        Map<String, String> added = new HashMap<>();
        for (Path file : group) {
            readEnvFile(file, null)
                    .map(source -> new EnvFile(source, in(variables), in(added), expander, reported)
                            .read(EnvFile.Format.DEFAULT))
                    .ifPresent(added::putAll);
        }
        return added;
    }

    private static Function<String, Optional<String>> in(Map<String, String> map) {
        return name -> Optional.ofNullable(map.get(name));
    }

    /** For an included project, whose env files can add to these variables but change none. */
    public ManifestSources within(Path otherDirectory, List<Path> otherEnvFiles) {
        ManifestSources other = new ManifestSources(callerDirectory, variables, otherDirectory, host, problems);
        other.addVariables(otherEnvFiles.isEmpty() ? ManifestFinder.dotEnv(otherDirectory, host) : otherEnvFiles);
        included.add(other);
        return other;
    }

    /** Returns the sources of the included project that contains the position, or else these. */
    public ManifestSources at(SourcePosition position) {
        return owner(position.file()).orElse(this);
    }

    private Optional<ManifestSources> owner(SourceFile file) {
        return files.contains(file)
                ? Optional.of(this)
                : included.stream().flatMap(other -> other.owner(file).stream()).findFirst();
    }

    /** The variables that the files have looked up so far. */
    public Set<String> usedVariables() {
        Set<String> all = new HashSet<>(used);
        all.addAll(interpolation.used());
        included.forEach(other -> all.addAll(other.usedVariables()));
        return all;
    }

    public ManifestHost host() {
        return host;
    }

    /** Reads at most {@code limit} bytes of a file that the manifest names. Throws {@link InvalidValueException}. */
    public byte[] readBytes(String path, int limit) {
        try {
            return host.read(resolve(path), limit);
        } catch (IOException unreadable) {
            throw new InvalidValueException("Cannot read " + path + ": " + unreadable.getMessage() + ".");
        }
    }

    public Path directory() {
        return directory;
    }

    public Optional<String> variable(String name) {
        used.add(name);
        return Optional.ofNullable(variables.get(name));
    }

    public void define(String name, String value) {
        variables.put(name, value);
    }

    public YamlNode interpolate(YamlNode node) {
        return interpolation.apply(node, variables);
    }

    /** Resolves a path in the manifest: relative to its directory, or to the caller's home with {@code ~/}. */
    public Path resolve(String path) {
        if (path.equals("~") || path.startsWith("~/")) {
            String home = variable("HOME").orElseThrow(() -> new InvalidValueException("'~' needs HOME to be set."));
            return directory.resolve(home + path.substring(1)).normalize();
        }
        return directory.resolve(path).normalize();
    }

    /**
     * Reads a service's env file. It sees the project's variables, then the service's {@code declared} environment, then its
     * own lines, then the service's {@code earlier} files.
     */
    public Map<String, String> envFile(
            Path file,
            EnvFile.Format format,
            Map<String, String> declared,
            Map<String, String> earlier,
            SourcePosition namedAt) {
        EnvFileUse use = new EnvFileUse(file, format);
        EnvFileReading last = envFiles.get(use);
        if (last != null
                && last.declared().areValidFor(declared)
                && last.earlier().areValidFor(earlier)) {
            return last.values();
        }
        Lookups ofDeclared = new Lookups();
        Lookups ofEarlier = new Lookups();
        Function<String, Optional<String>> outer = name -> variable(name).or(() -> ofDeclared.find(name, declared));
        Function<String, Optional<String>> inEarlier = name -> ofEarlier.find(name, earlier);
        Map<String, String> values = readEnvFile(file, namedAt)
                .map(source -> new EnvFile(source, outer, inEarlier, interpolation, problems).read(format))
                .orElse(Map.of());
        envFiles.put(use, new EnvFileReading(values, ofDeclared, ofEarlier));
        return values;
    }

    private Optional<SourceFile> readEnvFile(Path file, @Nullable SourcePosition namedAt) {
        String name = SourceFile.nameOf(file, callerDirectory);
        return envTexts.computeIfAbsent(
                file,
                _ -> host.readSource(file, name, namedAt, problems)
                        .flatMap(bytes -> SourceFile.decodeEnvFile(name, bytes, problems)));
    }

    public Optional<SourceFile> read(Path file, @Nullable SourcePosition namedAt) {
        String name = SourceFile.nameOf(file, callerDirectory);
        Optional<SourceFile> source = host.readSource(file, name, namedAt, problems)
                .flatMap(bytes -> SourceFile.decode(name, bytes, problems));
        source.ifPresent(files::add);
        return source;
    }
}
