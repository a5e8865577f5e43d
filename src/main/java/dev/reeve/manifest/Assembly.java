package dev.reeve.manifest;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.reeve.manifest.spec.Values;
import dev.reeve.manifest.text.Node;
import dev.reeve.manifest.text.Problems;
import dev.reeve.manifest.text.YamlReader;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Makes one document of a project's files: it follows {@code extends} and {@code include}, and merges the rest. */
final class Assembly {
    private static final int MAX_DEPTH = 50;
    private static final int MAX_FILES = 1000;
    private static final List<String> SECTIONS = List.of("services", "volumes", "networks", "secrets", "configs");

    /** A document with its variables replaced. {@code folder} is where the paths in its own keys start. */
    private record Document(Node.Mapping top, Path folder, Sources sources, String name) {}

    private final Host host;
    private final Problems problems;
    private final Merge merge;
    private final Origins origins;
    private final List<String> trail = new ArrayList<>();
    private final Map<List<Object>, Optional<Document>> extended = new HashMap<>();
    private int files;

    Assembly(Host host, Problems problems, Origins origins) {
        this.host = host;
        this.origins = origins;
        this.problems = problems;
        this.merge = new Merge(problems);
    }

    Node.Mapping of(List<Node.Mapping> documents, Sources sources) {
        List<Node.Mapping> whole = new ArrayList<>();
        for (Node.Mapping parsed : documents) {
            Document document = new Document(prepared(parsed, sources), sources.folder(), sources, "");
            whole.addAll(included(document, whole));
            origins.noteDefined(document.top());
            whole.add(document.top().without("include").map(entry -> withBases(document, entry)));
        }
        return Merge.files(whole);
    }

    private Node.Mapping prepared(Node.Mapping parsed, Sources sources) {
        return merge.normalize((Node.Mapping) sources.interpolate(parsed));
    }

    private Node withBases(Document document, Node.Entry section) {
        return section.key().equals("services") && section.value() instanceof Node.Mapping services
                ? services.map(service -> withBase(document, service.key(), service.value()))
                : section.value();
    }

    private Node withBase(Document document, String name, Node service) {
        if (!(service instanceof Node.Mapping keys) || keys.get("extends") == null) {
            return service;
        }
        Field field = new Field("services." + name + ".extends", requireNonNull(keys.get("extends")), problems);
        Optional<String> baseName;
        Optional<Document> source = Optional.of(document);
        if (field.node() instanceof Node.Mapping) {
            Fields fields = field.fields();
            baseName = fields.require("service", text -> text);
            if (fields.field("file").isPresent()) {
                source = fields.get("file", path -> document.sources().resolve(path))
                        .flatMap(file -> baseFile(file, document.sources(), field));
            }
            fields.rejectUnknown();
        } else {
            baseName = field.text();
        }
        Optional<Node.Mapping> base = source.flatMap(from -> baseName.flatMap(key -> base(from, key, field)));
        base.ifPresent(this::chargeCopy);
        return base.<Node>map(found -> Merge.service(found, keys.without("extends")))
                .orElseGet(() -> new Node.Broken(keys.position()));
    }

    private void chargeCopy(Node.Mapping base) {
        for (Node.Entry entry : base.entries().values()) {
            long values = switch (entry.value()) {
                case Node.Mapping mapping -> mapping.entries().size();
                case Node.Sequence sequence -> sequence.items().size();
                case Node.Scalar _, Node.Empty _, Node.Broken _ -> 1;
            };
            problems.charge(values * Node.ESTIMATED_BYTES);
        }
    }

    private Optional<Node.Mapping> base(Document from, String name, Field field) {
        Node found = from.top().at("services", name);
        if (!(found instanceof Node.Mapping)) {
            field.error("There is no service " + Values.quote(name)
                    + (from.name().isEmpty() ? "" : " in " + from.name()) + ".");
            return Optional.empty();
        }
        return stepping(
                        (from.name().isEmpty() ? "" : from.name() + ":") + name,
                        field,
                        () -> withBase(from, name, found))
                .filter(Node.Mapping.class::isInstance)
                .map(Node.Mapping.class::cast);
    }

    private Optional<Document> baseFile(Path file, Sources sources, Field field) {
        return extended.computeIfAbsent(List.of(file, sources), _ -> {
            List<Node.Mapping> parsed = read(file, sources, field);
            Path folder = requireNonNull(file.getParent());
            return parsed.stream()
                    .findFirst()
                    .map(first -> new Document(
                            new Rebase(folder, false).document(prepared(first, sources)),
                            folder,
                            sources,
                            file.toString()));
        });
    }

    /** Each is a project of its own, with its own folder and variables. The including file may add to what they define. */
    private List<Node.Mapping> included(Document document, List<Node.Mapping> earlier) {
        List<Node.Mapping> found = new ArrayList<>();
        for (Field item : new Fields("", document.top(), problems).items("include")) {
            Fields options = item.node() instanceof Node.Mapping ? item.fields() : null;
            Function<String, Path> resolve = document.sources()::resolve;
            List<Path> paths = options == null ? item.each(resolve) : options.each("path", resolve);
            Optional<Path> named =
                    Optional.ofNullable(options).flatMap(fields -> fields.get("project_directory", resolve));
            List<Path> envFiles = options == null ? List.of() : options.each("env_file", resolve);
            Optional.ofNullable(options).ifPresent(Fields::rejectUnknown);
            if (paths.isEmpty()) {
                item.error("This names no file.");
                continue;
            }
            Path folder = named.orElse(requireNonNullElse(paths.getFirst().getParent(), document.folder()));
            Sources own = document.sources().within(folder, envFiles);
            List<Node.Mapping> parsed = paths.stream()
                    .flatMap(path -> read(path, own, item).stream())
                    .toList();
            paths.forEach(origins::noteRead);
            if (!parsed.isEmpty()) {
                stepping(host.canonical(paths.getFirst()).toString(), item, () -> of(parsed, own))
                        .map(project -> withListedVariables(project, own))
                        .map(project -> new Rebase(folder, true).document(project.without("name", "version")))
                        .ifPresent(project -> found.add(withoutKnown(
                                project,
                                Stream.concat(earlier.stream(), found.stream()).toList(),
                                item)));
            }
        }
        return found;
    }

    /**
     * In an {@code environment} that is a list, a name without a value takes it from the included project's variables.
     * In a mapping, Compose leaves that to the top project's.
     */
    private static Node.Mapping withListedVariables(Node.Mapping project, Sources own) {
        if (!(project.get("services") instanceof Node.Mapping services)) {
            return project;
        }
        Function<Node.Entry, Node> resolve = entry -> entry.value() instanceof Node.Empty empty && empty.listed()
                ? own.variable(entry.key())
                        .<Node>map(value -> new Node.Scalar(value, empty.position()))
                        .orElse(empty)
                : entry.value();
        return project.with(
                "services",
                services.map(service -> service.value() instanceof Node.Mapping keys
                        ? keys.map(key -> key.key().equals("environment") && key.value() instanceof Node.Mapping names
                                ? names.map(resolve)
                                : key.value())
                        : service.value()));
    }

    /** A file that is included twice adds nothing the second time. Two services of one name are a mistake. */
    private static Node.Mapping withoutKnown(Node.Mapping project, List<Node.Mapping> earlier, Field item) {
        return project.map(section -> {
            if (!SECTIONS.contains(section.key()) || !(section.value() instanceof Node.Mapping entries)) {
                return section.value();
            }
            List<String> known = new ArrayList<>();
            entries.entries()
                    .forEach((name, entry) -> earlier.stream()
                            .flatMap(other -> Stream.ofNullable(other.at(section.key(), name)))
                            .findFirst()
                            .ifPresent(other -> {
                                known.add(name);
                                if (!other.position()
                                        .toString()
                                        .equals(entry.value().position().toString())) {
                                    String clash =
                                            section.key() + "." + name + " is also defined at " + other.position();
                                    if (section.key().equals("services")) {
                                        item.error(clash + ". Rename one of the two.");
                                    } else {
                                        item.warn(clash + ", which counts.");
                                    }
                                }
                            }));
            return entries.without(known.toArray(String[]::new));
        });
    }

    private <T> Optional<T> stepping(String step, Field field, Supplier<T> work) {
        if (trail.contains(step) || trail.size() >= MAX_DEPTH) {
            field.error(
                    trail.contains(step)
                            ? "This leads in a circle: " + String.join(" -> ", trail) + " -> " + step + "."
                            : "This is nested deeper than the limit of " + MAX_DEPTH + ".");
            return Optional.empty();
        }
        trail.add(step);
        try {
            return Optional.of(work.get());
        } finally {
            trail.removeLast();
        }
    }

    private List<Node.Mapping> read(Path file, Sources sources, Field field) {
        if (++files > MAX_FILES) {
            field.error("The project has more than the limit of " + MAX_FILES + " files.");
            return List.of();
        }
        List<Node.Mapping> documents = new ArrayList<>();
        for (Node document : sources.read(file, field.node().position())
                .flatMap(source -> YamlReader.read(source, problems))
                .map(all -> all.isEmpty()
                        ? List.<Node>of(new Node.Empty(field.node().position()))
                        : all)
                .orElse(List.of())) {
            if (document instanceof Node.Mapping mapping) {
                documents.add(mapping);
            } else {
                field.error(file + " is not a mapping, with the services under 'services:'.");
            }
        }
        return documents;
    }
}
