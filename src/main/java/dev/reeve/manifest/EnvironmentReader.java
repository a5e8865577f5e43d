package dev.reeve.manifest;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.text.EnvFile;
import dev.reeve.manifest.text.YamlNode;
import java.nio.file.Path;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/** Reads a service's {@code environment} and {@code env_file}. */
final class EnvironmentReader {
    /** {@code unset} are the names that {@code environment} lists, and that have no value anywhere. */
    record Environment(Map<String, String> values, Set<String> unset) {}

    private record NamedFile(YamlField entry, Path path, boolean required, boolean raw) {}

    private final YamlFields service;
    private final ManifestSources sources;
    private final ManifestHost host;

    EnvironmentReader(YamlFields service, ManifestSources sources, ManifestHost host) {
        this.service = service;
        this.sources = sources;
        this.host = host;
    }

    /** Only a service that is {@code selected} to run needs its files. */
    Environment read(boolean selected, boolean isContainer) {
        EnvFile.Format raw = isContainer ? EnvFile.Format.RAW : EnvFile.Format.RAW_WITH_EXPORT;
        Environment declared = declared();
        Map<String, String> fromFiles = new HashMap<>();
        for (NamedFile file : files()) {
            if (selected && (file.required() || host.exists(file.path()))) {
                Map<String, String> values = sources.envFile(
                        file.path(),
                        file.raw() ? raw : EnvFile.Format.DEFAULT,
                        declared.values(),
                        fromFiles,
                        file.entry().node().position());
                values.forEach((name, value) -> file.entry().attempt(() -> passable(name, value)));
                fromFiles.putAll(values);
            }
        }
        Map<String, String> all = new TreeMap<>(fromFiles);
        all.putAll(declared.values());
        declared.unset().forEach(all::remove);
        return new Environment(all, declared.unset());
    }

    private Environment declared() {
        Map<String, String> values = new HashMap<>();
        Set<String> unset = new TreeSet<>();
        YamlFields declared = service.fields("environment");
        for (YamlNode.Entry entry : declared.entries()) {
            String name = entry.key();
            if (name.isEmpty() || name.contains("=") || name.contains("\0")) {
                declared.keyOf(entry).error(Values.quote(name) + " cannot be the name of a variable.");
                continue;
            }
            refuseTrailingSpace(declared, entry);
            YamlField field = declared.valueOf(entry);
            Optional<String> value = entry.value() instanceof YamlNode.Empty ? sources.variable(name) : field.text();
            value.flatMap(text -> field.attempt(() -> passable(name, text)))
                    .ifPresentOrElse(text -> values.put(name, text), () -> unset.add(name));
        }
        return new Environment(values, unset);
    }

    /** As in {@code - NAME = value}. */
    static void refuseTrailingSpace(YamlFields variables, YamlNode.Entry entry) {
        if (!entry.key().equals(entry.key().stripTrailing())) {
            variables
                    .keyOf(entry)
                    .error("The name " + Values.quote(entry.key()) + " ends in a space. Write NAME=value.");
        }
    }

    private static String passable(String name, String value) {
        if (name.isEmpty()) {
            throw new InvalidValueException("A line of this file has no name before its '=' or ':'.");
        }
        if (value.indexOf('\0') >= 0) {
            throw new InvalidValueException("The value of " + name + " cannot hold a NUL character.");
        }
        ProcessReader.passable(name + value);
        return value;
    }

    /** A file that is named twice is read in its first place, with its last options. */
    private Collection<NamedFile> files() {
        Map<String, NamedFile> files = new LinkedHashMap<>();
        for (YamlField entry : service.items("env_file")) {
            Optional<String> path;
            boolean required = true;
            boolean raw = false;
            if (entry.node() instanceof YamlNode.Mapping) {
                YamlFields options = entry.fields();
                path = options.require("path", text -> text);
                required = options.get("required", Values::bool).orElse(true);
                raw = options.get("format", text -> text.isEmpty() ? text : Values.keyword(text, List.of("raw")))
                        .equals(Optional.of("raw"));
                options.rejectUnknown();
            } else {
                path = entry.text();
            }
            Optional<Path> file = path.flatMap(text -> entry.attempt(() -> sources.resolve(text)));
            if (path.isPresent() && file.isPresent()) {
                files.put(spelling(path.get(), file.get()), new NamedFile(entry, file.get(), required, raw));
            }
        }
        return files.values();
    }

    /** Compose compares paths as they are written, and has those of other files relative to the project. */
    private String spelling(String written, Path file) {
        return written.startsWith("/") ? sources.directory().relativize(file).toString() : written;
    }
}
