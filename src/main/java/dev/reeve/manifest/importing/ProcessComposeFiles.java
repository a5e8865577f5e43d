package dev.reeve.manifest.importing;

import static java.util.Objects.requireNonNull;

import dev.reeve.base.value.Spelling;
import dev.reeve.manifest.text.SourceFile;
import dev.reeve.manifest.text.YamlNode;
import dev.reeve.manifest.text.YamlNode.Mapping;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Merges process-compose's files into one document: it follows {@code extends}, then applies the override file. */
final class ProcessComposeFiles {
    private static final int MAX_DEPTH = 50;
    private static final Set<String> ZEROS = Set.of("", "0", "false", "no");

    private final ManifestDraft draft;
    private final Map<String, Path> bases = new HashMap<>();

    ProcessComposeFiles(ManifestDraft draft) {
        this.draft = draft;
    }

    /** Returns the directory of the extended file that defines a process, which is its {@code working_dir}'s base. */
    Optional<Path> directoryOf(String process) {
        return Optional.ofNullable(bases.get(process));
    }

    /** Returns the merged document. Its values are {@link InterpolatedText}. */
    Optional<Mapping> project(Path file, SourceFile source) {
        Optional<Mapping> project = withBases(file, source, List.of());
        String stem = String.valueOf(file.getFileName()).replaceFirst("\\.ya?ml$", "");
        Optional<Mapping> override = Stream.of(".override.yml", ".override.yaml")
                .map(ending -> file.resolveSibling(stem + ending))
                .filter(draft.context().host()::exists)
                .findFirst()
                .flatMap(path -> draft.read(path, null).flatMap(text -> withBases(path, text, List.of(file))));
        override.ifPresent(over -> draft.changed(
                over.position(), "override", "It is merged with " + source.name() + " into one manifest."));
        return project.map(
                        base -> override.map(over -> merged(base, over, false)).orElse(base))
                .map(this::withExtendedProcesses);
    }

    private Optional<Mapping> withBases(Path file, SourceFile source, List<Path> visited) {
        Optional<Mapping> own = new ProcessComposeYaml(draft, source).parse();
        if (own.isEmpty() || !(own.get().get("extends") instanceof YamlNode.Scalar named)) {
            return own;
        }
        Path base = file.resolveSibling(draft.resolve(named.text())).normalize();
        if (base.equals(file) || visited.contains(base) || visited.size() >= MAX_DEPTH) {
            draft.problems().error(named.position(), "extends: This forms a cycle, or is more than 50 files deep.");
            return Optional.empty();
        }
        List<Path> chain = Stream.concat(visited.stream(), Stream.of(file)).toList();
        return draft.read(base, named.position())
                .flatMap(text -> withBases(base, text, chain))
                .map(under -> {
                    processes(under).forEach(name -> bases.putIfAbsent(name, requireNonNull(base.getParent())));
                    processes(own.get()).stream()
                            .filter(name -> own.get().at("processes", name, "working_dir") instanceof YamlNode.Scalar)
                            .forEach(bases::remove);
                    return merged(under, own.get().without("extends"), false);
                });
    }

    private static Set<String> processes(Mapping project) {
        return project.get("processes") instanceof Mapping all ? all.entries().keySet() : Set.of();
    }

    private Mapping withExtendedProcesses(Mapping project) {
        return project.get("processes") instanceof Mapping all
                ? project.with("processes", all.map(process -> extended(all, process.key(), process.value(), 0)))
                : project;
    }

    private YamlNode extended(Mapping all, String name, YamlNode process, int depth) {
        if (!(process instanceof Mapping own && own.get("extends") instanceof YamlNode.Scalar named)) {
            return process;
        }
        YamlNode base = all.get(named.text());
        if (base == null || depth > MAX_DEPTH) {
            String reason = base == null
                    ? Spelling.noSuch("process", named.text(), all.entries().keySet())
                    : "This forms a cycle, or is more than 50 processes deep.";
            draft.problems().error(named.position(), "extends: " + reason);
            return own.without("extends");
        }
        YamlNode under = extended(all, named.text(), base, depth + 1);
        if (own.get("working_dir") == null) {
            directoryOf(named.text()).ifPresent(directory -> bases.putIfAbsent(name, directory));
        }
        return under instanceof Mapping keys ? merged(keys, own.without("extends"), false) : own.without("extends");
    }

    /** Appends lists. A Go zero value, such as false or 0, overrides nothing except under {@code vars}. */
    private static Mapping merged(Mapping base, Mapping overlay, boolean zerosCount) {
        Map<String, YamlNode.Entry> entries = new LinkedHashMap<>(base.entries());
        overlay.entries()
                .forEach((key, entry) -> entries.merge(key, entry, (under, over) -> merged(under, over, zerosCount)));
        return new Mapping(entries, base.position());
    }

    private static YamlNode.Entry merged(YamlNode.Entry under, YamlNode.Entry over, boolean zerosCount) {
        if (under.value() instanceof Mapping earlier && over.value() instanceof Mapping later) {
            return over.with(merged(earlier, later, over.key().equals("vars")));
        }
        if (under.value() instanceof YamlNode.Sequence earlier && over.value() instanceof YamlNode.Sequence later) {
            List<YamlNode> items = Stream.concat(earlier.items().stream(), later.items().stream())
                    .toList();
            return over.with(new YamlNode.Sequence(items, later.position()));
        }
        boolean zero = over.value() instanceof YamlNode.Scalar value
                && (over.key().matches("is_disabled|command") ? value.text().isEmpty() : ZEROS.contains(value.text()));
        return over.value() instanceof YamlNode.Empty || (zero && !zerosCount) ? under : over;
    }
}
